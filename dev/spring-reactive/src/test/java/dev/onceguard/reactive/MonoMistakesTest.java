package dev.onceguard.reactive;

import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.onceguard.spring.Idempotent;
import dev.onceguard.spring.OnceguardAutoConfiguration;
import dev.onceguard.spring.RecoveryPoint;
import io.r2dbc.spi.ConnectionFactory;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.springframework.boot.autoconfigure.ImportAutoConfiguration;
import org.springframework.cglib.proxy.Enhancer;
import org.springframework.cglib.proxy.NoOp;
import org.springframework.context.annotation.Bean;
import org.springframework.jdbc.datasource.DataSourceTransactionManager;
import org.springframework.jdbc.datasource.SimpleDriverDataSource;
import org.springframework.r2dbc.connection.R2dbcTransactionManager;
import org.springframework.transaction.ReactiveTransactionManager;
import org.springframework.transaction.annotation.EnableTransactionManagement;
import org.springframework.transaction.annotation.Transactional;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

class MonoMistakesTest {

    @ParameterizedTest
    @CsvSource({
        "Streams, cannot store a Flux",
        "StreamsLater, cannot store a Flux",
        "Resumes, neither its subscriber nor its context",
        "CommitsTooSoon, Name a ReactiveTransactionManager",
        "PointCommitsTooSoon, Name a ReactiveTransactionManager",
        "HasFinalManager, make the class open",
        "HasProxiedManager, proxy it by its interface",
        "PointStreams, void or a Mono"
    })
    void aMistakeStopsTheStartUp(String bean, String message) throws Exception {
        Class<?> type = Class.forName(MonoMistakesTest.class.getName() + "$" + bean);

        assertThatThrownBy(() -> ReactiveApp.builder(Blocking.class, type).run("--onceguard.store=memory"))
                .hasStackTraceContaining(message);
    }

    @ImportAutoConfiguration(OnceguardAutoConfiguration.class)
    @EnableTransactionManagement(proxyTargetClass = true)
    static class Blocking {
        @Bean
        DataSourceTransactionManager transactionManager() {
            return new DataSourceTransactionManager(new SimpleDriverDataSource());
        }
    }

    static class Streams {
        @Idempotent(key = "#key", scope = "#key")
        Flux<String> on(String key) {
            return Flux.empty();
        }
    }

    static class StreamsLater {
        @Idempotent(key = "#key", scope = "#key")
        Mono<Flux<String>> on(String key) {
            return Mono.empty();
        }
    }

    static class Resumes {
        @Idempotent(key = "#key", scope = "#key", resumable = true)
        Mono<String> on(String key) {
            return Mono.empty();
        }
    }

    static class CommitsTooSoon {
        @Transactional
        @Idempotent(key = "#key", scope = "#key")
        Mono<String> on(String key) {
            return Mono.empty();
        }
    }

    static class PointCommitsTooSoon {
        @Transactional
        @RecoveryPoint
        Mono<String> on(String key) {
            return Mono.empty();
        }
    }

    static class HasFinalManager {
        static final class Manager extends R2dbcTransactionManager {
            private static final long serialVersionUID = 1;
        }

        @Bean
        static Manager reactive() {
            Manager manager = new Manager();
            manager.setConnectionFactory(ReactiveApp.bean(ConnectionFactory.class));
            return manager;
        }

        @Idempotent(key = "#key", scope = "#key")
        Mono<String> on(String key) {
            return Mono.empty();
        }
    }

    static class HasProxiedManager {
        @Bean
        static ReactiveTransactionManager reactive() {
            Enhancer proxy = new Enhancer();
            proxy.setSuperclass(R2dbcTransactionManager.class);
            proxy.setCallback(NoOp.INSTANCE);
            R2dbcTransactionManager manager = (R2dbcTransactionManager) proxy.create();
            manager.setConnectionFactory(ReactiveApp.bean(ConnectionFactory.class));
            return manager;
        }

        @Idempotent(key = "#key", scope = "#key")
        Mono<String> on(String key) {
            return Mono.empty();
        }
    }

    static class PointStreams {
        @RecoveryPoint
        Flux<String> on(String key) {
            return Flux.empty();
        }
    }
}
