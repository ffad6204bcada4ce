package dev.onceguard.spring;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.onceguard.ResultUnavailableException;
import dev.onceguard.testservers.Database;
import dev.onceguard.testservers.TestDatabase;
import java.io.IOException;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.Callable;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.transaction.annotation.Transactional;

/** On SQLite, a write of the store's beside an open transaction would wait for that very transaction. */
class SqliteTest {
    private static TestDatabase database;
    private static App app;

    private final String key = UUID.randomUUID().toString();
    private final Desk desk = app.bean(Desk.class);

    static class Desk {
        @Idempotent(key = "#key", scope = "'shared'", fingerprint = "null")
        public String leased(String key, Callable<String> work) throws Exception {
            return work.call();
        }

        @Idempotent(key = "#key", scope = "'shared'", fingerprint = "null")
        @Transactional
        public String transactional(String key, Callable<String> work) throws Exception {
            return work.call();
        }

        @Transactional
        public String inTransaction(Callable<String> work) throws Exception {
            return work.call();
        }

        @RecoveryPoint
        @Transactional
        public String step(String name) {
            return write(name);
        }
    }

    @BeforeAll
    static void start() {
        database = Database.SQLITE.create();
        database.execute("CREATE TABLE entries (name TEXT)");
        app = new App(
                false,
                List.of(Desk.class),
                "spring.datasource.url=" + database.url(),
                "onceguard.jdbc.initialize-schema=always");
    }

    @AfterAll
    static void stop() {
        app.close();
        database.close();
    }

    @Test
    void aTransactionalMethodCommitsOnceWithItsRecord() throws Exception {
        assertThatThrownBy(() -> desk.transactional(key, failingAfter(() -> write(key))))
                .isInstanceOf(IOException.class);

        assertThat(desk.transactional(key, () -> write(key))).isEqualTo(key);
        assertThat(desk.transactional(key, () -> write(key) + " again")).isEqualTo(key);
        assertThat(rows()).isEqualTo(1);
    }

    @Test
    void aTransactionThatWroteIsNotRepeated() {
        Callable<String> work = () -> desk.inTransaction(() -> write(key));
        assertThatThrownBy(() -> desk.leased(key, failingAfter(work))).isInstanceOf(IOException.class);

        assertThatThrownBy(() -> desk.leased(key, work)).isInstanceOf(ResultUnavailableException.class);
        assertThat(rows()).isEqualTo(1);
    }

    @Test
    void aTransactionThatOnlyReadMayBeRepeated() throws Exception {
        Callable<String> work = () -> desk.inTransaction(
                () -> app.bean(JdbcTemplate.class).queryForObject("SELECT COUNT(*) >= 0 FROM entries", String.class));
        assertThatThrownBy(() -> desk.leased(key, failingAfter(work))).isInstanceOf(IOException.class);

        assertThat(desk.leased(key, work)).isEqualTo("1");
    }

    @Test
    void aRetryGoesOnFromARecoveryPoint() throws Exception {
        assertThatThrownBy(() -> desk.leased(key, failingAfter(() -> desk.step(key))))
                .isInstanceOf(IOException.class);

        assertThat(desk.leased(key, () -> desk.step(key))).isEqualTo(key);
        assertThat(rows()).isEqualTo(1);
    }

    private static Callable<String> failingAfter(Callable<String> work) {
        return () -> {
            work.call();
            throw new IOException("afterwards");
        };
    }

    private static String write(String name) {
        app.bean(JdbcTemplate.class).update("INSERT INTO entries VALUES (?)", name);
        return name;
    }

    private long rows() {
        return database.queryLong("SELECT COUNT(*) FROM entries WHERE name = '" + key + "'");
    }
}
