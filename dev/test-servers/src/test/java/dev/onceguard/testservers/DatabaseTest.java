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
    @EnumSource
    void serverHasTheVersionAskedForAndIsDurable(Database server) {
        String version = server.name().substring("MYSQL_".length()).replace('_', '.');
        try (TestDatabase database = server.create()) {
            assertThat(database.queryLong("SELECT VERSION() LIKE '" + version + ".%'"))
                    .isOne();
            assertThat(database.queryLong("SELECT @@innodb_flush_log_at_trx_commit"))
                    .isOne();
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
