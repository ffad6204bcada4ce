package dev.onceguard.spring;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.zaxxer.hikari.HikariDataSource;
import dev.onceguard.spring.autoconfigure.StorePools;
import jakarta.persistence.Entity;
import jakarta.persistence.EntityManager;
import jakarta.persistence.Id;
import jakarta.persistence.ManyToOne;
import jakarta.persistence.PersistenceContext;
import jakarta.persistence.Version;
import jakarta.validation.ConstraintViolationException;
import jakarta.validation.constraints.Positive;
import java.util.List;
import java.util.function.IntSupplier;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.springframework.http.ResponseEntity;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.jdbc.datasource.LazyConnectionDataSourceProxy;
import org.springframework.transaction.annotation.Transactional;
import org.springframework.validation.annotation.Validated;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RestController;

/** Boot's defaults around an annotated method, with one connection in the application's pool. */
class JpaAndValidationTest {

    @AutoClose
    private static App app;

    @Entity(name = "Account")
    static class Account {
        @Id
        public String id;

        @Version
        public int version;

        public int cents;

        @ManyToOne
        public Account parent;
    }

    @Validated
    static class Bank {
        @PersistenceContext
        EntityManager entities;

        @Transactional
        @Idempotent(key = "#key", scope = "'bank'")
        public Account deposit(String key) {
            Account account = entities.find(Account.class, "main");
            account.cents++;
            return account;
        }

        @Transactional
        @Idempotent(key = "#key", scope = "'bank'")
        public int fee(String key) {
            return 3;
        }

        @Idempotent(key = "#key", scope = "'bank'")
        public int quote(String key, @Positive int cents) {
            return cents;
        }
    }

    static class Teller {
        @PersistenceContext
        EntityManager entities;

        /** The account is not fit to be written until the fee is known. */
        @Transactional
        public void open(String id, IntSupplier fee) {
            Account account = new Account();
            account.id = id;
            entities.persist(account);
            account.parent = new Account();
            account.parent.id = id + "-parent";
            account.parent.cents = fee.getAsInt();
            entities.persist(account.parent);
        }
    }

    @RestController
    static class Api {
        @PostMapping("/text")
        @Transactional
        @Idempotent
        ResponseEntity<String> text() {
            return ResponseEntity.ok("done");
        }
    }

    @BeforeAll
    static void start() {
        app = new App(
                true,
                List.of(Bank.class, Teller.class, Api.class),
                "spring.jpa.hibernate.ddl-auto=create-drop",
                "spring.datasource.hikari.maximum-pool-size=1",
                "spring.datasource.hikari.connection-timeout=5000");
        app.bean(JdbcTemplate.class).update("INSERT INTO account (id, version, cents) VALUES ('main', 0, 0)");
    }

    @Test
    void aRequestThatKeepsItsConnectionOpenInViewDoesNotStarveTheStore() throws Exception {
        assertThat(app.post("/text", "ann", "k1", "").body()).isEqualTo("done");

        assertThat(app.bean(JdbcTemplate.class).queryForList("SELECT state FROM onceguard_records", Integer.class))
                .as("completed before the answer was sent")
                .containsOnly(1);
    }

    @Test
    void theStoresPoolFollowsRotatedCredentials() {
        HikariDataSource first = app.bean(HikariDataSource.class);
        HikariDataSource second = (HikariDataSource) StorePools.of(app.context);
        String password = first.getPassword();
        try {
            first.getHikariConfigMXBean().setPassword("rotated");

            assertThat(second).isNotSameAs(first);
            assertThat(second.getCredentials().getPassword()).isEqualTo("rotated");
        } finally {
            first.setPassword(password);
        }
    }

    @Test
    void aReplayedEntityHasTheVersionThatWasWritten() {
        Account first = app.bean(Bank.class).deposit("k1");
        Account replay = app.bean(Bank.class).deposit("k1");

        assertThat(List.of(first.version, replay.version, first.cents, replay.cents))
                .containsOnly(1);
    }

    @Test
    void aCallersHalfBuiltEntitiesAreNotFlushed() {
        Bank bank = app.bean(Bank.class);

        app.bean(Teller.class).open("a", () -> bank.quote("for a", 2));
        app.bean(Teller.class).open("b", () -> bank.fee("for b"));

        assertThat(app.bean(JdbcTemplate.class)
                        .queryForList("SELECT cents FROM account WHERE id LIKE '%parent'", Integer.class))
                .containsExactlyInAnyOrder(2, 3);
    }

    @Test
    void theStoresPoolIsMadeBehindALazyProxy() {
        HikariDataSource application = app.bean(HikariDataSource.class);
        try (var pool =
                (HikariDataSource) StorePools.beside(new LazyConnectionDataSourceProxy(application), app.context)) {
            assertThat(pool).isNotSameAs(application);
        }
    }

    @Test
    void anInvalidCallDoesNotUseUpItsKey() {
        Bank bank = app.bean(Bank.class);
        assertThatThrownBy(() -> bank.quote("k1", -5)).isInstanceOf(ConstraintViolationException.class);

        assertThat(bank.quote("k1", 5)).isEqualTo(5);
    }
}
