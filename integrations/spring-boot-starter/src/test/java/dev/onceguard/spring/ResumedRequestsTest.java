package dev.onceguard.spring;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import org.aopalliance.intercept.MethodInterceptor;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.springframework.aop.Advisor;
import org.springframework.aop.support.NameMatchMethodPointcutAdvisor;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.beans.factory.config.BeanDefinition;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Role;
import org.springframework.http.ResponseEntity;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.security.access.AccessDeniedException;
import org.springframework.web.bind.annotation.ExceptionHandler;
import org.springframework.web.bind.annotation.PathVariable;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RestController;

/** The outbox finishes only what its caller was not refused, and only as its caller asked for it. */
class ResumedRequestsTest {

    @AutoClose
    private static App app;

    private static final List<String> LOG = new CopyOnWriteArrayList<>();

    @SuppressWarnings("serial")
    static class Failure extends RuntimeException {
        final int status;

        Failure(int status) {
            this.status = status;
        }
    }

    static class Bank {
        @Idempotent(key = "'key ' + #status", scope = "'all'", resumable = true)
        void pay(int status) {
            if (isFirst()) {
                throw status == 403 ? new AccessDeniedException("frozen") : new Failure(status);
            }
            LOG.add("paid after " + status);
        }

        @Idempotent(key = "#key", scope = "'all'", resumable = true)
        public void transferWithFee(String key, long cents) {
            LOG.add("transfer " + cents);
            if (isFirst()) {
                throw new Failure(503);
            }
        }

        private static boolean isFirst() {
            return CurrentReservation.get().orElseThrow().attempt() == 1;
        }
    }

    @RestController
    static class Payments {
        @Autowired
        Bank bank;

        @PostMapping("/payments/{status}")
        void pay(@PathVariable int status) {
            bank.pay(status);
        }

        @ExceptionHandler
        ResponseEntity<String> failed(Failure failure) {
            return ResponseEntity.status(failure.status).body("no");
        }
    }

    static class Fees {
        @Bean
        @Role(BeanDefinition.ROLE_INFRASTRUCTURE)
        static Advisor fee() {
            NameMatchMethodPointcutAdvisor advisor = new NameMatchMethodPointcutAdvisor((MethodInterceptor) call -> {
                call.getArguments()[1] = (Long) call.getArguments()[1] + 30;
                return call.proceed();
            });
            advisor.setMappedName("transferWithFee");
            advisor.setOrder(0);
            return advisor;
        }
    }

    @BeforeAll
    static void start() {
        app = new App(false, List.of(Fees.class, Bank.class, Payments.class), "onceguard.outbox.first-pause=10ms");
    }

    @AfterEach
    void forget() {
        LOG.clear();
    }

    @Test
    void whatAnExceptionHandlerOrSpringSecurityRefusedDoesNotGoThroughLater() throws Exception {
        for (int status : List.of(402, 403, 503)) {
            assertThat(app.post("/payments/" + status, "ann", null, "").statusCode())
                    .isEqualTo(status);
        }
        awaitEmpty();

        assertThat(LOG).containsExactly("paid after 503");
    }

    @Test
    void adviceThatChangesAnArgumentDoesNotChangeItTwice() {
        assertThatThrownBy(() -> app.bean(Bank.class).transferWithFee("key", 1000))
                .isInstanceOf(Failure.class);
        awaitEmpty();

        assertThat(LOG).containsExactly("transfer 1030", "transfer 1030");
    }

    private static void awaitEmpty() {
        JdbcTemplate jdbc = app.bean(JdbcTemplate.class);
        await().until(() -> jdbc.queryForObject("SELECT COUNT(*) FROM onceguard_outbox", Integer.class) == 0);
    }
}
