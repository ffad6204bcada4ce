package dev.onceguard.systemtests.faults;

import com.zaxxer.hikari.HikariDataSource;
import dev.onceguard.jdbc.JdbcIdempotencyStore;
import dev.onceguard.jdbc.internal.Sql;
import dev.onceguard.testservers.CrashableServer;
import dev.onceguard.testservers.Database;
import dev.onceguard.testservers.TcpProxy;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** A database with the store's table and the application's. */
final class DatabaseServer implements Server {

    private static final String CLAIM = "lease_ends_at, expires_at) ";
    private static final String COMPLETION = "SET state = 1";

    private final CrashableServer server;

    DatabaseServer(Database kind) throws IOException {
        server = CrashableServer.start(kind);
        server.database().execute("CREATE TABLE effects (k INT NOT NULL, answer VARCHAR(40) NOT NULL)");
        server.database().execute("CREATE TABLE probes (n INT)");
        try (HikariDataSource pool = server.database().pool(config -> config.setMaximumPoolSize(1))) {
            JdbcIdempotencyStore.create(pool).migrate();
        }
    }

    @Override
    public InetSocketAddress address() {
        return server.database().address();
    }

    @Override
    public String url() {
        return server.database().url();
    }

    @Override
    public String urlVia(TcpProxy proxy) {
        return server.database().urlVia(proxy);
    }

    @Override
    public Requests requests() {
        return new Requests(CLAIM, "SET lease_ends_at = ", COMPLETION, List.of("COMMIT", CLAIM, COMPLETION));
    }

    @Override
    public void crashAndRestart() throws IOException {
        server.crashAndRestart();
    }

    @Override
    public Map<Integer, List<String>> businessRows() throws SQLException {
        Map<Integer, List<String>> rows = new HashMap<>();
        try (Connection connection = DriverManager.getConnection(url())) {
            Sql.of("SELECT k, answer FROM effects")
                    .query(
                            connection,
                            row -> rows.computeIfAbsent(row.getInt(1), unused -> new ArrayList<>())
                                    .add(row.getString(2)));
        }
        return rows;
    }

    @Override
    public void close() {
        server.close();
    }
}
