package dev.onceguard.examples.quarkus;

import dev.onceguard.jdbc.JdbcIdempotencyStore;
import io.quarkus.runtime.StartupEvent;
import jakarta.enterprise.event.Observes;
import jakarta.enterprise.inject.Produces;
import jakarta.inject.Singleton;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import javax.sql.DataSource;

@Singleton
class Database {
    @Produces
    @Singleton
    JdbcIdempotencyStore store(DataSource pool) {
        return JdbcIdempotencyStore.create(pool);
    }

    void migrate(@Observes StartupEvent start, JdbcIdempotencyStore store, DataSource pool) throws SQLException {
        store.migrate();
        try (Connection connection = pool.getConnection();
                Statement statement = connection.createStatement()) {
            statement.execute("CREATE TABLE IF NOT EXISTS orders (id VARCHAR(32) PRIMARY KEY, item VARCHAR(100))");
        }
    }
}
