package dev.onceguard.testservers;

import static org.assertj.core.api.Assertions.assertThat;

import com.zaxxer.hikari.HikariDataSource;
import java.sql.Connection;
import java.sql.SQLException;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class DatabaseTest {
    @ParameterizedTest
    @EnumSource(names = "MYSQL.*", mode = EnumSource.Mode.MATCH_ALL)
    void serverHasTheVersionAskedForAndIsDurable(Database server) {
        String version = server.name().substring("MYSQL_".length()).replace('_', '.');
        try (TestDatabase database = server.create()) {
            assertThat(database.queryLong("SELECT VERSION() LIKE '" + version + ".%'"))
                    .isOne();
            assertThat(database.queryLong("SELECT @@innodb_flush_log_at_trx_commit"))
                    .isOne();
        }
    }

    @ParameterizedTest
    @EnumSource(names = {"MARIADB", "POSTGRES", "H2"})
    void databasesOfOneKindAreSeparate(Database server) {
        try (TestDatabase one = server.create();
                TestDatabase other = server.create()) {
            one.execute("CREATE TABLE t (n INT)");
            other.execute("CREATE TABLE t (n INT)");
            one.execute("INSERT INTO t VALUES (1)");

            assertThat(one.queryLong("SELECT COUNT(*) FROM t")).isOne();
            assertThat(other.queryLong("SELECT COUNT(*) FROM t")).isZero();
        }
    }

    @Test
    void closingClosesThePoolsAndDropsOnlyThatDatabase() throws SQLException {
        try (TestDatabase other = Database.MYSQL_9.create()) {
            HikariDataSource pool;
            String exists;
            try (TestDatabase database = Database.MYSQL_9.create()) {
                pool = database.pool();
                try (Connection connection = pool.getConnection()) {
                    exists = "SELECT COUNT(*) FROM information_schema.schemata WHERE schema_name = '"
                            + connection.getCatalog() + "'";
                }
                assertThat(other.queryLong(exists)).isOne();
            }
            assertThat(pool.isClosed()).isTrue();
            assertThat(other.queryLong(exists)).isZero();
        }
    }
}
