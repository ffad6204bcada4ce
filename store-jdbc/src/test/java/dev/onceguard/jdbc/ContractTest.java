package dev.onceguard.jdbc;

import dev.onceguard.testservers.Database;
import dev.onceguard.testservers.TestDatabase;
import javax.sql.DataSource;
import org.junit.jupiter.api.Nested;

/** Every server runs the contract. Most do it under settings as far from the defaults as users take them. */
class ContractTest {

    @Nested
    class MySql9 extends SqlStoreContract {
        MySql9() {
            super(Database.MYSQL_9);
        }
    }

    @Nested
    class MySql84WithServerStatementsAndNoAutoCommit extends SqlStoreContract {
        MySql84WithServerStatementsAndNoAutoCommit() {
            super(Database.MYSQL_8_4);
        }

        @Override
        DataSource connect(TestDatabase database) {
            return database.pool(config -> {
                config.setJdbcUrl(database.url("useServerPrepStmts=true&cachePrepStmts=true&useAffectedRows=true"
                        + "&rewriteBatchedStatements=true&useLocalSessionState=true"));
                config.setAutoCommit(false);
                config.setTransactionIsolation("TRANSACTION_SERIALIZABLE");
                config.setConnectionInitSql("SET time_zone = '+13:00', sql_safe_updates = 1");
            });
        }
    }

    @Nested
    class MySql80WithDirtyReadsAndOddText extends SqlStoreContract {
        MySql80WithDirtyReadsAndOddText() {
            super(Database.MYSQL_8_0);
        }

        @Override
        DataSource connect(TestDatabase database) {
            database.execute("ALTER DATABASE CHARACTER SET latin1 COLLATE latin1_swedish_ci");
            return database.pool(config -> {
                config.setJdbcUrl(database.url("characterEncoding=GBK&connectionTimeZone=Asia/Kathmandu"
                        + "&compensateOnDuplicateKeyUpdateCounts=true"
                        + "&blobsAreStrings=true&sessionVariables=sql_mode='ANSI,NO_BACKSLASH_ESCAPES'"));
                config.setTransactionIsolation("TRANSACTION_READ_UNCOMMITTED");
                config.setConnectionInitSql("SET time_zone = '-11:00'");
            });
        }
    }

    @Nested
    class MariaDbWithSimultaneousAssignment extends SqlStoreContract {
        MariaDbWithSimultaneousAssignment() {
            super(Database.MARIADB);
        }

        @Override
        DataSource connect(TestDatabase database) {
            return database.pool(config -> {
                config.setJdbcUrl(database.url("useServerPrepStmts=true"));
                config.setConnectionInitSql("SET time_zone = '+05:45', sql_mode = 'SIMULTANEOUS_ASSIGNMENT'");
            });
        }
    }

    @Nested
    class PostgresSerializableWithNoAutoCommit extends SqlStoreContract {
        PostgresSerializableWithNoAutoCommit() {
            super(Database.POSTGRES);
        }

        @Override
        DataSource connect(TestDatabase database) {
            return database.pool(config -> {
                config.setAutoCommit(false);
                config.setTransactionIsolation("TRANSACTION_SERIALIZABLE");
            });
        }
    }

    @Nested
    class H2OnFile extends SqlStoreContract {
        H2OnFile() {
            super(Database.H2);
        }
    }

    @Nested
    class SqliteOnItsOwnDataSource extends SqlStoreContract {
        SqliteOnItsOwnDataSource() {
            super(Database.SQLITE);
        }

        @Override
        DataSource connect(TestDatabase database) {
            return SqliteTest.unpooled(database.url());
        }
    }

    @Nested
    class SqliteWithWal extends SqlStoreContract {
        SqliteWithWal() {
            super(Database.SQLITE);
        }

        @Override
        DataSource connect(TestDatabase database) {
            database.execute("PRAGMA journal_mode = WAL");
            return database.pool();
        }
    }
}
