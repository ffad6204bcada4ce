package dev.onceguard.reactive;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.onceguard.ResultUnavailableException;
import dev.onceguard.spring.OnceguardAutoConfiguration;
import io.r2dbc.spi.ConnectionFactory;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.aop.framework.ProxyFactory;
import org.springframework.boot.autoconfigure.ImportAutoConfiguration;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Primary;
import org.springframework.r2dbc.connection.R2dbcTransactionManager;
import org.springframework.transaction.ReactiveTransactionManager;
import org.springframework.transaction.annotation.EnableTransactionManagement;
import reactor.core.publisher.Mono;

class ProxiedManagerTest extends OnReactiveApp {

    @ParameterizedTest
    @ValueSource(classes = {ByItsInterface.class, UnderTwoNames.class})
    void aCommitIsMarkedWhateverBeanLeadsToItsManager(Class<?> manager) {
        try (var app = ReactiveApp.builder(Base.class, Desk.class, manager).run("--onceguard.store=memory")) {
            Desk own = app.getBean(Desk.class);
            Mono<String> failsAfterItsCommit =
                    own.guarded(key, () -> own.inTransaction(ledger.write(key)).then(failure()));

            assertThatThrownBy(() -> get(failsAfterItsCommit.retry(1))).isInstanceOf(ResultUnavailableException.class);
            assertThat(ReactiveApp.rows(key)).isOne();
        }
    }

    @ImportAutoConfiguration(OnceguardAutoConfiguration.class)
    @EnableTransactionManagement(proxyTargetClass = true)
    static class Base {}

    static class ByItsInterface {
        @Bean
        ReactiveTransactionManager transactionManager() {
            var manager = new R2dbcTransactionManager(ReactiveApp.bean(ConnectionFactory.class));
            return (ReactiveTransactionManager) new ProxyFactory(manager).getProxy();
        }
    }

    /** The second bean is the starter's own subclass already. */
    static class UnderTwoNames {
        @Bean
        R2dbcTransactionManager first() {
            return new R2dbcTransactionManager(ReactiveApp.bean(ConnectionFactory.class));
        }

        @Bean
        @Primary
        ReactiveTransactionManager second(R2dbcTransactionManager first) {
            return first;
        }
    }
}
