package dev.onceguard.testservers;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.Duration;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class TcpProxyTest {
    private static final Duration LIMIT = Duration.ofSeconds(30);

    @Test
    void cutDropsOldConnectionsAndRefusesNewOnesUntilRestored() throws SQLException {
        try (TestDatabase database = Database.MYSQL_9.create();
                TcpProxy proxy = TcpProxy.to(database.address());
                Connection old = DriverManager.getConnection(database.urlVia(proxy))) {
            proxy.cut();
            assertThat(old.isValid(5)).isFalse();
            assertThatThrownBy(() -> execute(database.urlVia(proxy), "CREATE TABLE t (n INT)"))
                    .isInstanceOf(SQLException.class);

            proxy.restore();
            execute(database.urlVia(proxy), "CREATE TABLE t (n INT)");
            assertThat(database.queryLong("SELECT COUNT(*) FROM t")).isZero();
        }
    }

    @ParameterizedTest
    @EnumSource(names = {"MYSQL_9", "MARIADB", "POSTGRES"})
    void requestTakesEffectThoughItsReplyIsLostOnce(Database server) throws SQLException {
        try (TestDatabase database = server.create();
                TcpProxy proxy = TcpProxy.to(database.address())) {
            String url = database.urlVia(proxy);
            proxy.dropReplyTo("INSERT");
            execute(url, "CREATE TABLE t (n INT)");

            assertThatThrownBy(() -> execute(url, "INSERT INTO t VALUES (1)")).isInstanceOf(SQLException.class);
            execute(url, "INSERT INTO t VALUES (2)");

            assertThat(database.queryLong("SELECT SUM(n) FROM t")).isEqualTo(3);
        }
    }

    @Test
    void aSilencedConnectionStaysOpenUntilItsClientGivesUp() throws IOException {
        InetAddress loopback = InetAddress.getLoopbackAddress();
        try (ServerSocket server = new ServerSocket(0, 1, loopback);
                TcpProxy proxy = TcpProxy.to(new InetSocketAddress(loopback, server.getLocalPort()));
                Socket client = new Socket(loopback, proxy.port());
                Socket accepted = server.accept()) {
            assertThat(proxy.hasSilentConnection()).isFalse();
            proxy.silenceRequest("x");

            client.getOutputStream().write('x');
            assertThat(Wait.until(proxy::hasSilentConnection, LIMIT)).isTrue();
            client.shutdownOutput();

            assertThat(accepted.getInputStream().readAllBytes()).isEmpty();
            assertThat(proxy.hasSilentConnection()).isFalse();
        }
    }

    private static void execute(String url, String sql) throws SQLException {
        try (Connection connection = DriverManager.getConnection(url);
                Statement statement = connection.createStatement()) {
            statement.execute(sql);
        }
    }
}
