package dev.onceguard.spring;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.onceguard.IdempotencyGuard;
import dev.onceguard.PayloadMismatchException;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Supplier;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.context.annotation.Bean;
import org.springframework.http.HttpStatus;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.scheduling.annotation.Async;
import org.springframework.scheduling.annotation.EnableAsync;
import org.springframework.security.access.AccessDeniedException;
import org.springframework.security.access.prepost.PreAuthorize;
import org.springframework.security.config.annotation.method.configuration.EnableMethodSecurity;
import org.springframework.security.core.Authentication;
import org.springframework.security.core.authority.AuthorityUtils;
import org.springframework.security.core.context.SecurityContextHolder;
import org.springframework.security.oauth2.jwt.Jwt;
import org.springframework.security.oauth2.server.resource.authentication.JwtAuthenticationToken;
import org.springframework.transaction.IllegalTransactionStateException;
import org.springframework.transaction.support.TransactionTemplate;
import org.springframework.web.bind.annotation.ResponseStatus;
import org.springframework.web.server.ResponseStatusException;

/** A call whose first try fails is finished by the outbox, on a thread that has nothing of its caller's. The shop's KillTest kills. */
class ResumableMethodsTest {

    @AutoClose
    private static App app;

    private static Checkout checkout;
    private static final List<String> LOG = new CopyOnWriteArrayList<>();

    record Basket(List<Long> cents, Object note) {}

    @EnableMethodSecurity
    @EnableAsync
    static class Caller {
        @Bean
        Supplier<Authentication> user() {
            return () -> SecurityContextHolder.getContext().getAuthentication();
        }
    }

    @ResponseStatus(HttpStatus.PAYMENT_REQUIRED)
    @SuppressWarnings("serial")
    static class Declined extends RuntimeException {}

    static class Steps {
        @RecoveryPoint
        void charge() {
            LOG.add("charged");
        }
    }

    static class Checkout {
        @Autowired
        Steps steps;

        @PreAuthorize("hasRole('BUYER')")
        @Idempotent(key = "#key", scope = "@user.get()", fingerprint = "{#basket, @user.get().name}", resumable = true)
        String place(String key, Basket basket, String coupon) {
            steps.charge();
            failAtFirst();
            LOG.add(basket + " " + coupon);
            return "placed";
        }

        @Idempotent(key = "#key", scope = "'all'", resumable = true)
        void cancel(String key) {
            failAtFirst();
            LOG.add("cancelled");
        }

        @Async
        @Idempotent(key = "#key", scope = "'all'", resumable = true)
        CompletableFuture<String> refund(String key) {
            return CurrentReservation.get().orElseThrow().attempt() < 3
                    ? CompletableFuture.supplyAsync(() -> {
                        throw new IllegalStateException("try again");
                    })
                    : CompletableFuture.completedFuture("refunded");
        }

        @Idempotent(key = "#key", scope = "'all'", resumable = true)
        String quote(String key, Basket basket) {
            LOG.add("quoted");
            return "quoted";
        }

        @Idempotent(key = "#key", scope = "'all'", resumable = true)
        CompletableFuture<String> pay(String key, int status) {
            if (status == 402) {
                throw new Declined();
            }
            if (CurrentReservation.get().orElseThrow().attempt() == 1) {
                return CompletableFuture.failedFuture(new ResponseStatusException(HttpStatus.valueOf(status)));
            }
            LOG.add("paid after " + status);
            return CompletableFuture.completedFuture("paid");
        }

        private static void failAtFirst() {
            if (CurrentReservation.get().orElseThrow().attempt() == 1) {
                throw new IllegalStateException("try again");
            }
        }
    }

    @BeforeAll
    static void start() {
        app = new App(
                false,
                List.of(Caller.class, Steps.class, Checkout.class),
                "onceguard.namespace=the shop",
                "onceguard.outbox.max-tries=3",
                "onceguard.outbox.first-pause=10ms");
        checkout = app.bean(Checkout.class);
    }

    @AfterEach
    void forget() {
        SecurityContextHolder.clearContext();
        LOG.clear();
    }

    @Test
    void aCallIsFinishedUnderItsOwnRecordWithNoUser() {
        Basket basket = new Basket(List.of(450L), 7L);
        // The second issuer's record is in another scope than the expression gives.
        for (String issuer : List.of("https://north", "https://south")) {
            signIn(issuer, "ROLE_BUYER");
            assertThatThrownBy(() -> checkout.place("key", basket, null)).hasMessage("try again");
            await().until(() -> entries() == 0);

            assertThat(LOG).containsExactly("charged", basket + " null");
            assertThat(checkout.place("key", basket, null)).isEqualTo("placed");
            assertThat(LOG).hasSize(2);
            LOG.clear();
        }
        assertThat(app.bean(IdempotencyGuard.class).unfinished(Duration.ZERO, 10))
                .noneMatch(record -> record.scope().parts().contains("Checkout.place"));
    }

    @Test
    void aVoidMethodAndAFutureAreFinished() {
        assertThatThrownBy(() -> checkout.cancel("key")).hasMessage("try again");
        assertThatThrownBy(() -> checkout.refund("key").join()).hasRootCauseMessage("try again");
        await().until(() -> entries() == 0);

        assertThat(LOG).containsExactly("cancelled");
        assertThat(checkout.refund("key").join()).isEqualTo("refunded");
        assertThat(entries()).isZero();
    }

    @Test
    void whatAClientWasRefusedDoesNotGoThroughLater() {
        for (int status : List.of(402, 422, 503)) {
            assertThat(checkout.pay("key " + status, status)).isCompletedExceptionally();
        }
        await().until(() -> entries() == 0);

        assertThat(LOG).containsExactly("paid after 503");
    }

    @Test
    void aRefusedCallLeavesNothingToResume() {
        Basket basket = new Basket(List.of(), "");
        checkout.quote("taken", basket);
        signIn("https://north", "ROLE_VISITOR");

        assertThatThrownBy(() -> checkout.place("denied", basket, "")).isInstanceOf(AccessDeniedException.class);
        assertThatThrownBy(() -> checkout.quote("taken", new Basket(List.of(1L), "")))
                .isInstanceOf(PayloadMismatchException.class);
        assertThatThrownBy(
                        () -> app.bean(TransactionTemplate.class).execute(status -> checkout.quote("joined", basket)))
                .isInstanceOf(IllegalTransactionStateException.class);
        assertThat(LOG).containsExactly("quoted");
        assertThat(entries()).isZero();
    }

    @Test
    void anArgumentThatWouldNotComeBackIsRefusedBeforeTheFirstStep() {
        record Local(String text) {}
        signIn("https://north", "ROLE_BUYER");

        assertThatThrownBy(() -> checkout.place("unfit", new Basket(List.of(), new Local("s3cret")), ""))
                .hasMessageContaining("The argument basket of Checkout.place cannot be stored")
                .hasMessageNotContaining("s3cret");
        assertThat(LOG).isEmpty();
        assertThat(entries()).isZero();
    }

    private static void signIn(String issuer, String role) {
        Jwt token = Jwt.withTokenValue("token")
                .header("alg", "none")
                .issuer(issuer)
                .subject("ann")
                .build();
        SecurityContextHolder.getContext()
                .setAuthentication(new JwtAuthenticationToken(token, AuthorityUtils.createAuthorityList(role)));
    }

    private static int entries() {
        return app.bean(JdbcTemplate.class).queryForObject("SELECT COUNT(*) FROM onceguard_outbox", Integer.class);
    }
}
