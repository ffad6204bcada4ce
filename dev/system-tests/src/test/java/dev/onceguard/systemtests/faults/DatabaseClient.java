package dev.onceguard.systemtests.faults;

import com.zaxxer.hikari.HikariConfig;
import com.zaxxer.hikari.HikariDataSource;
import dev.onceguard.jdbc.JdbcIdempotencyStore;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.sql.Statement;

/** A HikariCP pool of the default size. */
final class DatabaseClient implements Client {

    private final HikariDataSource pool;
    private final JdbcIdempotencyStore store;
    private Connection probing;

    DatabaseClient(String url) {
        HikariConfig config = new HikariConfig();
        config.setJdbcUrl(url);
        config.setConnectionTimeout(1000);
        config.setInitializationFailTimeout(-1);
        pool = new HikariDataSource(config);
        store = JdbcIdempotencyStore.create(pool);
    }

    @Override
    public JdbcIdempotencyStore store() {
        return store;
    }

    @Override
    public int poolSize() {
        return pool.getMaximumPoolSize();
    }

    @Override
    public Connection borrow() throws SQLException {
        return pool.getConnection();
    }

    @Override
    public void probe() throws SQLException {
        if (probing == null || probing.isClosed()) {
            probing = DriverManager.getConnection(pool.getJdbcUrl());
        }
        try (Statement statement = probing.createStatement()) {
            statement.execute("INSERT INTO probes VALUES (0)");
        } catch (SQLException e) {
            probing.close();
            throw e;
        }
    }

    @Override
    public void close() {
        pool.close();
    }
}
