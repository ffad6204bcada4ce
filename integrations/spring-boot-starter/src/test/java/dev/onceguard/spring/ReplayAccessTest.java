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
import org.springframework.aop.Advisor;
import org.springframework.aop.AfterReturningAdvice;
import org.springframework.aop.support.DefaultPointcutAdvisor;
import org.springframework.aop.support.annotation.AnnotationMatchingPointcut;
import org.springframework.beans.factory.config.BeanDefinition;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Role;
import org.springframework.format.FormatterRegistry;
import org.springframework.security.access.prepost.PreAuthorize;
import org.springframework.security.config.annotation.method.configuration.EnableMethodSecurity;
import org.springframework.transaction.annotation.Transactional;
import org.springframework.web.bind.annotation.CrossOrigin;
import org.springframework.web.bind.annotation.PathVariable;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RequestBody;
import org.springframework.web.bind.annotation.RestController;
import org.springframework.web.servlet.HandlerInterceptor;
import org.springframework.web.servlet.config.annotation.InterceptorRegistry;
import org.springframework.web.servlet.config.annotation.WebMvcConfigurer;

/** Whatever guards a controller's method guards its replay. */
class ReplayAccessTest {

    private static final AtomicInteger RUNS = new AtomicInteger();
    private static final AtomicInteger ADVISED = new AtomicInteger();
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

        @PostMapping("/secured/{account}")
        @PreAuthorize("@rights.cover(#account)")
        @Idempotent
        String close(@PathVariable Account account) {
            return "closed " + RUNS.incrementAndGet();
        }

        @PostMapping("/open-to-all/{account}")
        @Idempotent
        String closeAny(@PathVariable Account account) {
            return "closed " + RUNS.incrementAndGet();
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
        @CrossOrigin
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

        @Bean
        @Role(BeanDefinition.ROLE_INFRASTRUCTURE)
        static Advisor counting() {
            return new DefaultPointcutAdvisor(
                    AnnotationMatchingPointcut.forMethodAnnotation(PreAuthorize.class),
                    (AfterReturningAdvice) (value, method, arguments, target) -> ADVISED.incrementAndGet());
        }

        @Override
        public void addFormatters(FormatterRegistry formatters) {
            formatters.addConverter(String.class, Account.class, name -> nameIsFree ? new Account(name) : null);
        }

        @Override
        public void addInterceptors(InterceptorRegistry interceptors) {
            interceptors
                    .addInterceptor(new HandlerInterceptor() {
                        @Override
                        public boolean preHandle(
                                HttpServletRequest request, HttpServletResponse response, Object handler) {
                            response.addHeader("Checked", "yes");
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
        ADVISED.set(0);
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

    @ParameterizedTest
    @ValueSource(strings = {"/annotated", "/intercepted"})
    void aBodyThatItsOwnRunHasMadeInvalidIsReplayedToThoseWhoMay(String path) throws Exception {
        app.post(path, "ann", key, ACCOUNT);
        nameIsFree = false;

        assertThat(app.post(path, "ann", key, ACCOUNT).body()).isEqualTo("secret 1");
        permitted = false;
        assertThat(app.post(path, "ann", key, ACCOUNT).statusCode()).isEqualTo(403);
    }

    @Test
    void anArgumentThatIsGoneGives410WhereSecurityNeedsItAndStopsNoOtherReplay() throws Exception {
        app.post("/secured/savings", "ann", key, "");
        app.post("/open-to-all/savings", "ann", key, "");
        nameIsFree = false;

        assertThat(app.post("/secured/savings", "ann", key, "").statusCode()).isEqualTo(410);
        assertThat(app.post("/open-to-all/savings", "ann", key, "").body()).isEqualTo("closed 2");
    }

    @Test
    void aReplayPassesNoAdviceThatRunsAfterTheMethod() throws Exception {
        app.post("/annotated", "ann", key, ACCOUNT);
        app.post("/annotated", "ann", key, ACCOUNT);

        assertThat(ADVISED).hasValue(1);
    }

    @Test
    void aReplayHasTheHeadersOfCorsOnce() throws Exception {
        for (int i = 0; i < 2; i++) {
            var answer = App.send(
                    App.request(app.port(), "/intercepted", "ann", key, ACCOUNT).header("Origin", "http://shop.test"));

            assertThat(answer.headers().allValues("Access-Control-Allow-Origin"))
                    .containsExactly("*");
            assertThat(answer.headers().allValues("Checked")).containsExactly("yes");
        }
    }
}
