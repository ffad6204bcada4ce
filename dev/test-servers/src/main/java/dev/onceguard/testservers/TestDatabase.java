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
import java.util.UUID;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Consumer;

/** A database of one's own on a shared server. */
public final class TestDatabase implements AutoCloseable {
    private static final int POOL_SIZE = 10;
    private static final String WITHOUT_TLS = "sslMode=DISABLED&allowPublicKeyRetrieval=true";

    private final JdbcUrl server;
    private final JdbcUrl url;
    private final List<HikariDataSource> pools = new CopyOnWriteArrayList<>();

    private TestDatabase(JdbcUrl server, String name) {
        this.server = server;
        this.url = server.withDatabase(name);
    }

    static TestDatabase createOn(JdbcUrl server) {
        String name = "onceguard_" + UUID.randomUUID().toString().replace("-", "");
        execute(server, "CREATE DATABASE " + name);
        return new TestDatabase(server, name);
    }

    /** The JDBC URL, credentials included. */
    public String url() {
        return url.text();
    }

    /** The JDBC URL with more parameters, given as {@code a=1&b=2}. */
    public String url(String extraParameters) {
        return url.withParameters(extraParameters).text();
    }

    /** The JDBC URL through a proxy to {@link #address()}. TLS is off, so that the proxy can read requests. */
    public String urlVia(TcpProxy proxy) {
        return url.withLoopbackPort(proxy.port()).withParameters(WITHOUT_TLS).text();
    }

    /** Where the server listens. */
    public InetSocketAddress address() {
        return new InetSocketAddress(url.host(), url.port());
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
        execute(url, sql);
    }

    private static void execute(JdbcUrl target, String sql) {
        try (Connection connection = DriverManager.getConnection(target.text());
                Statement statement = connection.createStatement()) {
            statement.execute(sql);
        } catch (SQLException e) {
            throw new IllegalStateException("Could not run: " + sql, e);
        }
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
        execute(server, "DROP DATABASE IF EXISTS " + url.database());
    }
}
