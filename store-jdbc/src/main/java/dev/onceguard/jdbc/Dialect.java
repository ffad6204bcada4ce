package dev.onceguard.jdbc;

import dev.onceguard.StoreUnavailableException;
import dev.onceguard.store.Claim;
import java.sql.Connection;
import java.sql.DatabaseMetaData;
import java.sql.SQLException;
import java.util.List;
import java.util.Optional;

/** What differs between databases, for one table. {@link Records} has the algorithm that they share. */
interface Dialect {

    static Dialect detect(Connection connection, TableName table) throws SQLException {
        DatabaseMetaData database = connection.getMetaData();
        String product = database.getDatabaseProductName();
        String version = database.getDatabaseProductVersion();
        if (product.equals("MySQL") && !version.contains("MariaDB") && database.getDatabaseMajorVersion() >= 8) {
            return new MySqlDialect(connection, table.foldedFor(database));
        }
        throw new StoreUnavailableException(
                "The JDBC store does not support " + product + " " + version + ". It supports MySQL 8.0.19 and later.",
                null);
    }

    /** The table's name, quoted. */
    String table();

    /** The table for a statement that must reach its rows by their ids, and lock no others. */
    String tableById();

    /** A DELETE up to its WHERE, for rows that are reached by their ids. */
    String deleteById();

    /** The database's time, in microseconds since 1970. */
    String now();

    /** Ends a WHERE so that it matches nothing if this session could be shown uncommitted rows. */
    String onlyIfCommitted();

    /** Ends a SELECT so that it shows the latest committed rows, whatever the isolation level. */
    String latest();

    /**
     * Sends the {@link ClaimUpsert}.
     *
     * @return true if every claim is known to have started attempt 1, and false if the rows must be read to tell
     */
    boolean upsert(Connection connection, List<Claim> claims) throws SQLException;

    /** The most bytes of values that one statement can carry. */
    int maxStatementBytes();

    Fault classify(SQLException error);

    /** The folder of this database's scripts under META-INF/onceguard. */
    String schemaFolder();

    /** The table's comment, or empty if there is no table. */
    Optional<String> tableComment(Connection connection) throws SQLException;

    /** Waits until no other node is migrating, and keeps them out until undone. */
    Undo lockForMigration(Connection connection) throws SQLException;
}
