package dev.onceguard.messaging;

import static org.assertj.core.api.Assertions.assertThat;

import com.zaxxer.hikari.HikariDataSource;
import dev.onceguard.IdempotencyGuard;
import dev.onceguard.jdbc.JdbcIdempotencyStore;
import dev.onceguard.testservers.TestDatabase;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import org.jdbi.v3.core.Handle;
import org.jdbi.v3.core.Jdbi;

/** A consumer's database side. Its table has no constraint that could hide a message that was handled twice. */
final class Billing implements AutoCloseable {

    static final int DELIVERIES = 10_000;
    static final int DISTINCT = 8_000;

    final Jdbi jdbi;
    final JdbcIdempotencyStore store;
    final IdempotencyGuard guard;
    private final HikariDataSource pool = new HikariDataSource();

    Billing(String url) {
        pool.setJdbcUrl(url);
        pool.setMaximumPoolSize(3);
        // Or MySQL's driver would parse each statement anew for each of ten thousand messages.
        pool.addDataSourceProperty("cachePrepStmts", "true");
        pool.addDataSourceProperty("prepStmtCacheSqlLimit", "4096");
        jdbi = Jdbi.create(pool);
        store = JdbcIdempotencyStore.create(jdbi);
        guard = IdempotencyGuard.of(store);
    }

    static Billing createIn(TestDatabase database) {
        database.execute("CREATE TABLE bills (message_id VARCHAR(40) NOT NULL, consumer VARCHAR(40) NOT NULL)");
        Billing billing = new Billing(database.url());
        billing.store.migrate();
        return billing;
    }

    /** The ids to send, a fifth of them repeats. Half of the repeats follow closely, so that consumers race for them. */
    static List<String> deliveries() {
        Random random = new Random(5);
        List<String> ids = new ArrayList<>();
        for (int i = 0; i < DISTINCT; i++) {
            ids.add("m" + i);
            if (i % 4 == 3) {
                ids.add("m" + (random.nextBoolean() ? i - random.nextInt(3) : random.nextInt(i)));
            }
        }
        assertThat(ids).hasSize(DELIVERIES);
        return ids;
    }

    static void bill(Handle handle, String id, String consumer) {
        handle.execute("INSERT INTO bills VALUES (?, ?)", id, consumer);
    }

    long rows() {
        return count("COUNT(*)");
    }

    void assertEachBilledOnceByTwoConsumers() {
        assertThat(count("COUNT(DISTINCT message_id)")).as("messages billed").isEqualTo(DISTINCT);
        assertThat(rows()).as("bills").isEqualTo(DISTINCT);
        assertThat(count("COUNT(DISTINCT consumer)"))
                .as("consumers that billed")
                .isEqualTo(2);
    }

    private long count(String expression) {
        return jdbi.withHandle(handle -> handle.select("SELECT " + expression + " FROM bills")
                .mapTo(Long.class)
                .one());
    }

    @Override
    public void close() {
        pool.close();
    }
}
