package dev.onceguard.testservers;

import com.zaxxer.hikari.HikariConfig;
import com.zaxxer.hikari.HikariDataSource;
import java.net.InetSocketAddress;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Consumer;

/** A database of one's own, on a shared server or in a file. */
public final class TestDatabase implements AutoCloseable {
    private static final int POOL_SIZE = 10;

    private final Location location;
    private final List<HikariDataSource> pools = new CopyOnWriteArrayList<>();

    TestDatabase(Location location) {
        this.location = location;
    }

    /** The JDBC URL, credentials included. */
    public String url() {
        return url("");
    }

    /** The JDBC URL with more parameters, given as {@code a=1&b=2}. */
    public String url(String extraParameters) {
        return location.url(extraParameters);
    }

    /** The JDBC URL through a proxy to {@link #address()}. TLS is off, so that the proxy can read requests. */
    public String urlVia(TcpProxy proxy) {
        return location.urlVia(proxy);
    }

    /** Where the server listens. H2 has no address. */
    public InetSocketAddress address() {
        return location.address();
    }

    /** A new pool of ten connections, closed with this database. */
    public HikariDataSource pool() {
        return pool(config -> {});
    }

    /** Like {@link #pool()}, with changed settings. The JDBC URL may be changed too. */
    public HikariDataSource pool(Consumer<HikariConfig> settings) {
        HikariConfig config = new HikariConfig();
        config.setJdbcUrl(url());
        config.setMaximumPoolSize(POOL_SIZE);
        settings.accept(config);
        HikariDataSource pool = new HikariDataSource(config);
        pools.add(pool);
        return pool;
    }

    /** Runs one statement on a connection of its own. */
    public void execute(String sql) {
        Jdbc.execute(url(), sql);
    }

    /** The first column of the first row. No row, or NULL, is an error and not zero. */
    public long queryLong(String sql) {
        try (Connection connection = DriverManager.getConnection(url());
                Statement statement = connection.createStatement();
                ResultSet rows = statement.executeQuery(sql)) {
            if (!rows.next() || rows.getObject(1) == null) {
                throw new IllegalStateException("No value came back from: " + sql);
            }
            return rows.getLong(1);
        } catch (SQLException e) {
            throw new IllegalStateException("Could not run: " + sql, e);
        }
    }

    /** Closes the pools and drops the database. */
    @Override
    public void close() {
        pools.forEach(HikariDataSource::close);
        location.drop();
    }
}
