package dev.onceguard.jdbc;

import static dev.onceguard.jdbc.Fixture.migrated;
import static dev.onceguard.jdbc.Fixture.run;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.onceguard.IdempotencyGuard;
import dev.onceguard.StoreUnavailableException;
import java.util.Map;
import javax.sql.DataSource;
import org.jdbi.v3.core.Jdbi;
import org.junit.jupiter.api.Test;

class MigrationTest extends MySqlTest {

    @Test
    void missingTableSaysWhatToCallAndIsNotCreated() {
        IdempotencyGuard guard = IdempotencyGuard.of(JdbcIdempotencyStore.create(database.pool()));

        assertThatThrownBy(() -> run(guard, "k1", "first"))
                .isInstanceOf(StoreUnavailableException.class)
                .hasMessageContainingAll("did not run", "onceguard_records does not exist", "migrate()");
        assertThat(database.queryLong("SELECT COUNT(*) FROM information_schema.tables WHERE table_schema = DATABASE()"))
                .isZero();
    }

    @Test
    void nodesMayMigrateAtOnce() throws Exception {
        DataSource pool = database.pool();

        Threads.race(8, node -> run(IdempotencyGuard.of(migrated(pool)), "k" + node, "first"));

        assertThat(records()).isEqualTo(8);
    }

    @Test
    void migratingAgainKeepsRecordsAndSendsNoDdl() throws Exception {
        DataSource pool = database.pool(config -> config.setMaximumPoolSize(1));
        JdbcIdempotencyStore store = migrated(pool);
        run(IdempotencyGuard.of(store), "k1", "first");

        Map<String, Long> sent = SessionCounts.during(pool, store::migrate);

        assertThat(sent).containsOnlyKeys("Questions", "Com_select");
        assertThat(run(IdempotencyGuard.of(store), "k1", "second").value()).isEqualTo("first");
    }

    @Test
    void tableOfALaterReleaseIsRefused() {
        JdbcIdempotencyStore store = migrated(database.pool());
        database.execute("ALTER TABLE onceguard_records COMMENT = 'Onceguard format 2'");

        assertThatThrownBy(store::migrate).hasMessageContainingAll("has format 2", "only up to 1");
    }

    @Test
    void tableThatLostItsCommentStillOpens() {
        JdbcIdempotencyStore store = migrated(database.pool());
        run(IdempotencyGuard.of(store), "k1", "first");
        database.execute("ALTER TABLE onceguard_records COMMENT = ''");

        store.migrate();

        assertThat(run(IdempotencyGuard.of(store), "k1", "second").value()).isEqualTo("first");
    }

    @Test
    void anothersTableIsRefusedAndLeftAlone() {
        database.execute("CREATE TABLE onceguard_records AS SELECT 7 AS id");

        assertThatThrownBy(() -> migrated(database.pool())).hasMessageContaining("cannot be read as Onceguard's");
        assertThat(database.queryLong("SELECT id FROM onceguard_records")).isEqualTo(7);
    }

    @Test
    void tableMayBeAReservedWordInAnotherSchema() {
        DataSource pool = database.pool();
        String schema = Jdbi.create(pool)
                .withHandle(
                        h -> h.select("SELECT DATABASE()").mapTo(String.class).one());
        DataSource elsewhere = database.pool(config -> config.setCatalog("information_schema"));
        JdbcIdempotencyStore store =
                JdbcIdempotencyStore.builder(elsewhere).table(schema + ".order").build();
        store.migrate();
        store.migrate();
        IdempotencyGuard guard = IdempotencyGuard.of(store);

        run(guard, "k1", "first");

        assertThat(run(guard, "k1", "second").value()).isEqualTo("first");
        database.execute("UPDATE `order` SET expires_at = 0");
        assertThat(guard.purgeExpired()).isEqualTo(1);
    }

    @Test
    void badTableNameIsRefusedWithTheLimit() {
        DataSource pool = database.pool();
        for (String name : new String[] {null, "", "a b", "a;b", "`a`", "1a", "a.b.c", "é", "a\n", "a".repeat(64)}) {
            assertThatIllegalArgumentException()
                    .isThrownBy(
                            () -> JdbcIdempotencyStore.builder(pool).table(name).build())
                    .withMessageContaining("1 to 63 ASCII letters")
                    .withMessageNotContaining("\n");
        }
        JdbcIdempotencyStore.builder(pool).table("a".repeat(63)).build().migrate();
        assertThat(database.queryLong("SELECT COUNT(*) FROM " + "a".repeat(63))).isZero();
    }
}
