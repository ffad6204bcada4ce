package dev.onceguard.jdbc.internal.database.postgres;

import dev.onceguard.jdbc.internal.Sql;
import dev.onceguard.jdbc.internal.Undo;
import dev.onceguard.jdbc.internal.feed.Column;
import dev.onceguard.jdbc.internal.feed.ColumnType;
import dev.onceguard.jdbc.internal.feed.FeedDialect;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** PostgreSQL. */
final class PostgresFeedDialect implements FeedDialect {

    private static final String PROGRAM_LIMIT = "54000";

    @Override
    public String tables() {
        return """
                (SELECT nspname AS table_schema, relname AS table_name, c.oid AS id, relkind, relpersistence
                 FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
                 WHERE relkind IN ('r', 'p', 'v', 'm', 'f')) AS tables""";
    }

    @Override
    public @Nullable ColumnType typeNamed(String name) {
        return switch (name) {
            case "citext" -> ColumnType.TEXT;
            case "jsonb" -> ColumnType.JSON;
            case "bytea" -> ColumnType.BYTES;
            default -> ColumnType.named(name);
        };
    }

    /** The catalog shows a negative scale as eleven unsigned bits. */
    @Override
    public int scale(int shown) {
        return shown >= 1024 && shown < 2048 ? shown - 2048 : shown;
    }

    @Override
    public String isVisible() {
        return "pg_table_is_visible(id)";
    }

    /** A partitioned table has children too, but a valid unique index on it covers them all, and so none is foreign. */
    @Override
    public String obstacle() {
        return """
                CASE WHEN relkind IN ('v', 'm') THEN 'VIEW'
                     WHEN relkind = 'f' THEN 'REMOTE'
                     WHEN relpersistence = 't' THEN 'TEMPORARY'
                     WHEN relkind = 'r' AND EXISTS (SELECT 1 FROM pg_inherits WHERE inhparent = id) THEN 'INHERITED'
                     WHEN EXISTS (SELECT 1 FROM pg_rewrite WHERE ev_class = id AND is_instead
                                  AND ev_type IN ('2', '3') AND ev_enabled <> 'D') THEN 'REWRITTEN' END""";
    }

    @Override
    public Sql schemaOf(String table) {
        return Sql.of("SELECT relnamespace FROM pg_class WHERE oid = to_regclass(quote_ident(?))", table);
    }

    /**
     * Also a rule, and a policy, which may hide a row from the session that wrote it. A partition has triggers of its
     * own, and PostgreSQL 14 calls those internal that it has from its parent.
     */
    @Override
    public Sql interceptsWrites(String schema, String table) {
        return Sql.of("""
                SELECT relhasrules OR relrowsecurity OR EXISTS (
                    SELECT 1 FROM pg_trigger WHERE (NOT tgisinternal OR tgparentid <> 0)
                    AND tgrelid = ANY (c.oid || ARRAY(SELECT CAST(relid AS oid) FROM pg_partition_tree(c.oid))))
                FROM pg_class c WHERE c.oid = to_regclass(quote_ident(?) || '.' || quote_ident(?))""", schema, table);
    }

    /** The cast names the type without its length, since a cast to varchar(n) cuts text without an error. */
    @Override
    public String typeColumns() {
        return """
                CASE WHEN data_type = 'bit' THEN 'bit string'
                     WHEN data_type = 'ARRAY' THEN COALESCE((
                         SELECT CASE WHEN e.typtype = 'e' THEN 'enum'
                                     ELSE format_type(e.oid, GREATEST(a.atttypmod, t.typtypmod)) END || '[]'
                         FROM pg_attribute a JOIN pg_type t ON t.oid = a.atttypid
                         JOIN pg_type e ON e.typarray = COALESCE(NULLIF(t.typbasetype, 0), t.oid)
                         WHERE a.attrelid = to_regclass(quote_ident(table_schema) || '.' || quote_ident(table_name))
                         AND a.attname = column_name), 'array')
                     WHEN data_type <> 'USER-DEFINED' THEN data_type
                     WHEN EXISTS (SELECT 1 FROM pg_type WHERE typname = udt_name AND typtype = 'e') THEN 'enum'
                     ELSE udt_name END, quote_ident(udt_schema) || '.' || quote_ident(udt_name)""";
    }

    /** A look-up compares as the column does, so an index that tells other keys apart than the column is of no use. */
    @Override
    public String uniqueIndexesQuery() {
        return """
                SELECT CAST(i.indexrelid AS text), (
                    SELECT attname FROM pg_attribute a JOIN pg_type t ON t.oid = atttypid
                    WHERE attrelid = i.indrelid AND attnum = i.indkey[part]
                    AND (attcollation = i.indcollation[part] OR NOT EXISTS (SELECT 1 FROM pg_collation
                         WHERE oid IN (attcollation, i.indcollation[part]) AND NOT collisdeterministic))
                    AND (SELECT typname = 'citext' FROM pg_type WHERE oid = COALESCE(NULLIF(t.typbasetype, 0), t.oid))
                      = (SELECT opcname LIKE 'citext%' FROM pg_opclass WHERE oid = i.indclass[part]))
                FROM pg_index i CROSS JOIN generate_series(0, i.indnkeyatts - 1) AS part
                WHERE i.indisunique AND i.indisvalid AND i.indpred IS NULL
                AND i.indrelid = to_regclass(quote_ident(?) || '.' || quote_ident(?))""";
    }

    @Override
    public String indexDemands() {
        return ", that is valid and compares as the columns do";
    }

    /** Behind a pooler, a setting of the session would miss this transaction and stay for another client's. */
    @Override
    public Undo prepare(Connection connection, boolean intercepted) {
        return () -> {};
    }

    @Override
    public void prepareTransaction(Connection connection) throws SQLException {
        Sql.of("SET TRANSACTION ISOLATION LEVEL READ COMMITTED").update(connection);
    }

    @Override
    public void runDeferred(Connection connection) throws SQLException {
        Sql.of("SET CONSTRAINTS ALL IMMEDIATE").update(connection);
    }

    @Override
    public String placeholder(Column column, @Nullable Object cell) {
        return "CAST(? AS " + column.sqlType() + ")";
    }

    /** The driver spells an array its own way once it gets it in binary. */
    @Override
    public String select(Column column) {
        return column.type() == ColumnType.ARRAY
                ? "CAST(" + quote(column.name()) + " AS text)"
                : FeedDialect.super.select(column);
    }

    /** A plain list of rows becomes one long OR, which is slow to plan and to run. */
    @Override
    public String keyListPrefix() {
        return "VALUES ";
    }

    /** Also a trigger's own error, and a key too large for its index. Not a sequence that has run out. */
    @Override
    public boolean isBadRow(SQLException error) {
        return (FeedDialect.super.isBadRow(error) && !"2200H".equals(error.getSQLState()))
                || "P0001".equals(error.getSQLState())
                || PROGRAM_LIMIT.equals(error.getSQLState());
    }

    /** A server that has used up its transaction ids answers with the state of a key too large. */
    @Override
    public Optional<Sql> serverProbe(SQLException badRow) {
        return Optional.of(Sql.of("SELECT txid_current()")).filter(probe -> PROGRAM_LIMIT.equals(badRow.getSQLState()));
    }
}
