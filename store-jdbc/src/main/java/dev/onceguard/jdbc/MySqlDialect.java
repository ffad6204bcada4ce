package dev.onceguard.jdbc;

import dev.onceguard.store.Claim;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.Optional;

/** MySQL 8.0.19 and later. */
final class MySqlDialect implements Dialect {

    private static final int ROOM_FOR_SQL_TEXT = 8192;
    private static final int MIGRATION_WAIT_SECONDS = 600;

    private final TableName name;
    private final String table;
    private final String onDuplicate;
    private final int maxStatementBytes;

    MySqlDialect(Connection connection, TableName name) throws SQLException {
        this.name = name;
        this.table = name.quoted('`');
        // Update counts depend on driver flags, so a row that is met marks the statement by setting its generated key.
        this.onDuplicate = " AS `new row` ON DUPLICATE KEY UPDATE "
                + new ClaimUpsert(table, column -> "`new row`." + column).assignments()
                + ", scope = IF(LAST_INSERT_ID(%1$s.attempt + 1), %1$s.scope, %1$s.scope)".formatted(table);
        // Drivers may send each byte as two.
        long packet = Sql.of("SELECT @@max_allowed_packet").queryLong(connection);
        this.maxStatementBytes = Math.toIntExact((packet - ROOM_FOR_SQL_TEXT) / 2);
    }

    @Override
    public String table() {
        return table;
    }

    /** Left alone, the optimizer scans a small table or takes the expiry index, and locks all that it passes. */
    @Override
    public String tableById() {
        return table + " FORCE INDEX (PRIMARY)";
    }

    @Override
    public String deleteById() {
        return "DELETE " + table + " FROM " + tableById();
    }

    @Override
    public String now() {
        return "TIMESTAMPDIFF(MICROSECOND, '1970-01-01', UTC_TIMESTAMP(6))";
    }

    @Override
    public String onlyIfCommitted() {
        return " AND @@transaction_isolation <> 'READ-UNCOMMITTED'";
    }

    @Override
    public String latest() {
        return " LOCK IN SHARE MODE";
    }

    @Override
    public boolean upsert(Connection connection, List<Claim> claims) throws SQLException {
        Sql insert = Sql.of("INSERT INTO " + table + " (" + ClaimUpsert.COLUMNS + ") VALUES ");
        return ClaimUpsert.addRows(insert, claims, now()).add(onDuplicate).countUnlessKeyed(connection)
                == claims.size();
    }

    @Override
    public int maxStatementBytes() {
        return maxStatementBytes;
    }

    @Override
    public Fault classify(SQLException error) {
        // The drivers' own packet limits give no code.
        if (error.getClass().getSimpleName().matches("PacketTooBigException|.*MaxAllowedPacketException")) {
            return Fault.TOO_LARGE;
        }
        return switch (error.getErrorCode()) {
            case 1153 -> Fault.TOO_LARGE;
            case 1213 -> Fault.CONFLICT;
            case 1205 -> Fault.LOCK_TIMEOUT;
            case 1146 -> Fault.MISSING_TABLE;
            case 1053, 4031 -> Fault.CONNECTION_LOST; // Shutdown, and closed for being idle.
            default -> String.valueOf(error.getSQLState()).startsWith("08") ? Fault.CONNECTION_LOST : Fault.OTHER;
        };
    }

    @Override
    public String schemaFolder() {
        return "mysql";
    }

    @Override
    public Optional<String> tableComment(Connection connection) throws SQLException {
        Sql select = Sql.of("SELECT table_comment FROM information_schema.tables WHERE table_name = ?", name.name())
                .add(" AND table_schema = ");
        String schema = name.schema();
        return (schema == null ? select.add("DATABASE()") : select.add("?", schema))
                .query(connection, row -> row.getString(1)).stream().findFirst();
    }

    @Override
    public Undo lockForMigration(Connection connection) throws SQLException {
        String lock = "onceguard.migrate." + Integer.toHexString(name.name().hashCode());
        if (Sql.of("SELECT GET_LOCK(?, ?)", lock, MIGRATION_WAIT_SECONDS).queryLong(connection) != 1) {
            throw new SQLException("Another node's migrate() has not ended in " + MIGRATION_WAIT_SECONDS + " s");
        }
        return () -> Sql.of("SELECT RELEASE_LOCK(?)", lock).queryLong(connection);
    }
}
