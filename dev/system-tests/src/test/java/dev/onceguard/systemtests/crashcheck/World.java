package dev.onceguard.systemtests.crashcheck;

import com.zaxxer.hikari.HikariDataSource;
import dev.onceguard.IdempotencyGuard;
import dev.onceguard.jdbc.JdbcIdempotencyStore;
import dev.onceguard.testkit.CrashCheck;
import dev.onceguard.testkit.Node;
import dev.onceguard.testservers.Database;
import dev.onceguard.testservers.TestDatabase;
import java.util.List;
import org.jdbi.v3.core.Jdbi;

/** A database with default settings and no unique index on its orders, and the services around it. */
final class World implements AutoCloseable {

    interface Handler {
        Object handle(Till till) throws Exception;
    }

    final TestDatabase database;
    final HikariDataSource pool;
    final JdbcIdempotencyStore store;
    final IdempotencyGuard guard;
    final Outside outside = new Outside();
    private final Jdbi jdbi;

    World(Database server) {
        database = server.create();
        pool = database.pool();
        jdbi = Jdbi.create(pool);
        store = JdbcIdempotencyStore.create(pool);
        store.migrate();
        guard = IdempotencyGuard.of(store);
        database.execute("CREATE TABLE orders (id VARCHAR(40), charge VARCHAR(60))");
        database.execute("CREATE TABLE ledger (id VARCHAR(40) PRIMARY KEY, cents BIGINT)");
    }

    Till tillOn(Node node) {
        return new Till(
                node.guard(guard),
                store,
                Jdbi.create(node.dataSource(pool)),
                node.service(Outside.Provider.class, outside.provider),
                node.service(Outside.Mailer.class, outside.mailer));
    }

    CrashCheck.Builder check(Handler handler) {
        return CrashCheck.builder()
                .setUp(() -> {
                    outside.clear();
                    jdbi.useHandle(handle -> {
                        handle.execute("DELETE FROM orders");
                        handle.execute("DELETE FROM ledger");
                        handle.execute("INSERT INTO ledger VALUES ('sales', 0)");
                    });
                })
                .call(node -> handler.handle(tillOn(node)))
                .observe(() -> List.of(
                        number("SELECT COUNT(*) FROM orders"),
                        number("SELECT SUM(cents) FROM ledger"),
                        outside.effects()));
    }

    private long number(String query) {
        return jdbi.withHandle(handle -> handle.select(query).mapTo(Long.class).one());
    }

    @Override
    public void close() {
        database.close();
    }
}
