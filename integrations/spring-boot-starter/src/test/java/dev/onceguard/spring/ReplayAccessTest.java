package dev.onceguard.spring;

import static org.assertj.core.api.Assertions.assertThat;

import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import jakarta.validation.Valid;
import jakarta.validation.constraints.AssertTrue;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.context.annotation.Bean;
import org.springframework.security.access.prepost.PreAuthorize;
import org.springframework.security.config.annotation.method.configuration.EnableMethodSecurity;
import org.springframework.transaction.annotation.Transactional;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RequestBody;
import org.springframework.web.bind.annotation.RestController;
import org.springframework.web.servlet.HandlerInterceptor;
import org.springframework.web.servlet.config.annotation.InterceptorRegistry;
import org.springframework.web.servlet.config.annotation.WebMvcConfigurer;

/** Whatever guards a controller's method guards its replay. */
class ReplayAccessTest {

    private static final AtomicInteger RUNS = new AtomicInteger();
    private static final String ACCOUNT = "{\"name\":\"savings\"}";
    private static volatile boolean permitted;
    private static volatile boolean nameIsFree;
    private static App app;

    private final String key = UUID.randomUUID().toString();

    record Account(String name) {
        @AssertTrue
        public boolean isFree() {
            return nameIsFree;
        }
    }

    public static class Rights {
        public boolean cover(Account account) {
            return permitted && account.name().equals("savings");
        }
    }

    @RestController
    static class Secured {
        @PostMapping("/annotated")
        @PreAuthorize("@rights.cover(#account)")
        @Idempotent
        String annotated(@Valid @RequestBody Account account) {
            return "secret " + RUNS.incrementAndGet();
        }

        @PostMapping("/transactional")
        @PreAuthorize("@rights.cover(#account)")
        @Transactional
        @Idempotent
        String transactional(@RequestBody Account account) {
            return "secret " + RUNS.incrementAndGet();
        }
    }

    @RestController
    static class Plain {
        @PostMapping("/intercepted")
        @Idempotent
        String intercepted(@Valid @RequestBody Account account) {
            return "secret " + RUNS.incrementAndGet();
        }
    }

    @EnableMethodSecurity
    static class Rules implements WebMvcConfigurer {
        @Bean
        Rights rights() {
            return new Rights();
        }

        @Override
        public void addInterceptors(InterceptorRegistry interceptors) {
            interceptors
                    .addInterceptor(new HandlerInterceptor() {
                        @Override
                        public boolean preHandle(
                                HttpServletRequest request, HttpServletResponse response, Object handler) {
                            if (!permitted) {
                                response.setStatus(403);
                            }
                            return permitted;
                        }
                    })
                    .addPathPatterns("/intercepted");
        }
    }

    @BeforeAll
    static void start() {
        app = new App(false, List.of(Secured.class, Plain.class, Rules.class));
    }

    @AfterAll
    static void stop() {
        app.close();
    }

    @BeforeEach
    void reset() {
        RUNS.set(0);
        permitted = true;
        nameIsFree = true;
    }

    @ParameterizedTest
    @ValueSource(strings = {"/annotated", "/transactional", "/intercepted"})
    void aCallerWhoHasLostTheRightGetsNoReplayUntilItIsBack(String path) throws Exception {
        app.post(path, "ann", key, ACCOUNT);

        permitted = false;
        var refused = app.post(path, "ann", key, ACCOUNT);
        permitted = true;
        var replay = app.post(path, "ann", key, ACCOUNT);

        assertThat(refused.statusCode()).isEqualTo(403);
        assertThat(refused.body()).doesNotContain("secret");
        assertThat(replay.body()).isEqualTo("secret 1");
        assertThat(App.replayed(replay)).isTrue();
        assertThat(RUNS).hasValue(1);
    }

    @Test
    void aBodyThatItsOwnRunHasMadeInvalidIsStillReplayed() throws Exception {
        app.post("/intercepted", "ann", key, ACCOUNT);
        nameIsFree = false;

        assertThat(app.post("/intercepted", "ann", key, ACCOUNT).body()).isEqualTo("secret 1");
    }

    @Test
    void butNotPastMethodSecurity() throws Exception {
        app.post("/annotated", "ann", key, ACCOUNT);
        nameIsFree = false;
        permitted = false;

        assertThat(app.post("/annotated", "ann", key, ACCOUNT).body()).doesNotContain("secret");
    }
}
