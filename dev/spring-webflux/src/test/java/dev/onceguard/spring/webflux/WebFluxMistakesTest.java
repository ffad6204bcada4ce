package dev.onceguard.spring.webflux;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.params.provider.Arguments.arguments;

import dev.onceguard.spring.Idempotent;
import dev.onceguard.spring.OnceguardAutoConfiguration;
import java.util.stream.Stream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;
import org.springframework.boot.autoconfigure.AutoConfigurations;
import org.springframework.boot.test.context.runner.ReactiveWebApplicationContextRunner;
import org.springframework.context.annotation.Bean;
import org.springframework.http.ResponseEntity;
import org.springframework.http.codec.multipart.FilePart;
import org.springframework.jdbc.datasource.DataSourceTransactionManager;
import org.springframework.jdbc.datasource.SimpleDriverDataSource;
import org.springframework.security.access.prepost.PostAuthorize;
import org.springframework.transaction.annotation.Transactional;
import org.springframework.web.bind.annotation.PathVariable;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RequestBody;
import org.springframework.web.bind.annotation.RequestPart;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

class WebFluxMistakesTest {

    static Stream<Arguments> mistakes() {
        return Stream.of(
                arguments(ReturnsFlux.class, "cannot store a Flux"),
                arguments(WrapsFlux.class, "cannot store a Flux"),
                arguments(ChecksItsResult.class, "@PostAuthorize"),
                arguments(CommitsTooSoon.class, "blocking transaction manager"),
                arguments(ComparesUpload.class, "a part of an upload"),
                arguments(KeyInMono.class, "has no value yet"));
    }

    @ParameterizedTest
    @MethodSource("mistakes")
    void whatCannotBeRightStopsTheStartUp(Class<?> controller, String problem) {
        new ReactiveWebApplicationContextRunner()
                .withConfiguration(AutoConfigurations.of(OnceguardAutoConfiguration.class))
                .withPropertyValues("onceguard.store=memory")
                .withUserConfiguration(controller)
                .run(context -> assertThat(context).getFailure().hasStackTraceContaining(problem));
    }

    static class ReturnsFlux {
        @PostMapping
        @Idempotent
        Flux<String> place() {
            return Flux.empty();
        }
    }

    static class WrapsFlux {
        @PostMapping
        @Idempotent
        Mono<ResponseEntity<Flux<String>>> place() {
            return Mono.empty();
        }
    }

    static class ChecksItsResult {
        @PostMapping
        @Idempotent
        @PostAuthorize("returnObject == authentication.name")
        Mono<String> place() {
            return Mono.empty();
        }
    }

    static class CommitsTooSoon {
        @Bean
        static DataSourceTransactionManager transactionManager() {
            return new DataSourceTransactionManager(new SimpleDriverDataSource());
        }

        @PostMapping
        @Idempotent
        @Transactional
        Mono<String> place() {
            return Mono.empty();
        }
    }

    static class ComparesUpload {
        @PostMapping
        @Idempotent(key = "#id")
        Mono<String> place(@PathVariable String id, @RequestPart FilePart file) {
            return Mono.empty();
        }
    }

    static class KeyInMono {
        @PostMapping
        @Idempotent(key = "#id")
        Mono<String> place(@PathVariable String id, @RequestBody Mono<String> order) {
            return order;
        }
    }
}
