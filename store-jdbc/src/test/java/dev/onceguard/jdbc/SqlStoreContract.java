package dev.onceguard.jdbc;

import dev.onceguard.store.IdempotencyStore;
import dev.onceguard.testkit.IdempotencyStoreContract;
import dev.onceguard.testservers.Database;
import dev.onceguard.testservers.TestDatabase;
import java.time.Duration;
import javax.sql.DataSource;
import org.jdbi.v3.core.Jdbi;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.TestInstance;

/** The contract on a real server. Time passes by moving every stored deadline back. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
abstract class SqlStoreContract extends IdempotencyStoreContract {

    private final Database server;
    private TestDatabase database;
    private Jdbi admin;
    private JdbcIdempotencyStore store;

    SqlStoreContract(Database server) {
        this.server = server;
    }

    DataSource connect(TestDatabase database) {
        return database.pool();
    }

    @BeforeAll
    void createTable() {
        database = server.create();
        admin = Jdbi.create(database.pool(config -> config.setMaximumPoolSize(1)));
        store = JdbcIdempotencyStore.create(connect(database));
        store.migrate();
    }

    @AfterAll
    void dropDatabase() {
        if (database != null) {
            database.close();
        }
    }

    @Override
    protected IdempotencyStore createStore() {
        admin.useHandle(handle -> handle.execute("DELETE FROM onceguard_records"));
        return store;
    }

    @Override
    protected void letTimePass(Duration span) {
        admin.useHandle(handle -> handle.execute(Fixture.shiftBack(span)));
    }

    @Override
    protected Duration tick() {
        return Duration.ofHours(1);
    }
}
