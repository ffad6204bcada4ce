package dev.onceguard.spring.webflux;

import dev.onceguard.spring.Idempotent;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.context.annotation.Bean;
import org.springframework.security.config.annotation.web.reactive.EnableWebFluxSecurity;
import org.springframework.security.config.web.server.ServerHttpSecurity;
import org.springframework.security.web.server.SecurityWebFilterChain;
import org.springframework.test.context.ContextConfiguration;
import org.springframework.test.web.reactive.server.WebTestClient;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RestController;
import reactor.core.publisher.Mono;

/** For a {@code @WebFluxTest}, whose package differs between Boot 3 and 4. */
@ContextConfiguration(classes = {WebFluxSliceChecks.Tickets.class, WebFluxSliceChecks.Open.class})
abstract class WebFluxSliceChecks {

    @Test
    void aSliceGuardsItsControllerWithNoStoreConfigured(@Autowired WebTestClient client) {
        for (int i = 0; i < 2; i++) {
            client.post()
                    .uri("/tickets")
                    .header("Idempotency-Key", "k1")
                    .exchange()
                    .expectBody(String.class)
                    .isEqualTo("1");
        }
    }

    @RestController
    static class Tickets {
        private final AtomicInteger sold = new AtomicInteger();

        @PostMapping("/tickets")
        @Idempotent(scope = "'shared'")
        Mono<String> sell() {
            return Mono.just(Integer.toString(sold.incrementAndGet()));
        }
    }

    @EnableWebFluxSecurity
    static class Open {
        @Bean
        SecurityWebFilterChain security(ServerHttpSecurity http) {
            return http.csrf(ServerHttpSecurity.CsrfSpec::disable).build();
        }
    }
}
