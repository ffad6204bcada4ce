package dev.onceguard.upsert;

import dev.onceguard.jdbc.internal.Sql;
import java.sql.Connection;
import java.sql.SQLException;
import javax.sql.DataSource;

/** PostgreSQL. */
final class PostgresFlavor implements Flavor {

    private static final String PROGRAM_LIMIT = "54000";

    @Override
    public String tablesQuery() {
        return "SELECT n.nspname, c.relname, pg_table_is_visible(c.oid) FROM pg_class c"
                + " JOIN pg_namespace n ON n.oid = c.relnamespace WHERE c.relkind IN ('r', 'p')";
    }

    /** The cast names the type without its length, since a cast to varchar(n) cuts text without an error. */
    @Override
    public String typeColumns() {
        return "CASE WHEN data_type = 'bit' THEN 'bit string' WHEN data_type <> 'USER-DEFINED' THEN data_type"
                + " WHEN EXISTS (SELECT 1 FROM pg_type WHERE typname = udt_name AND typtype = 'e') THEN 'enum'"
                + " ELSE udt_name END, quote_ident(udt_schema) || '.' || quote_ident(udt_name)";
    }

    @Override
    public String uniqueIndexesQuery() {
        return "SELECT CAST(i.indexrelid AS text), a.attname FROM pg_index i"
                + " CROSS JOIN generate_series(0, i.indnkeyatts - 1) AS part"
                + " LEFT JOIN pg_attribute a ON a.attrelid = i.indrelid AND a.attnum = i.indkey[part]"
                + " WHERE i.indisunique AND i.indisvalid AND i.indpred IS NULL"
                + " AND i.indrelid = to_regclass(quote_ident(?) || '.' || quote_ident(?))";
    }

    @Override
    public String placeholder(Column column) {
        return "CAST(? AS " + column.sqlType() + ")";
    }

    /** A plain list of rows becomes one long OR, which is slow to plan and to run. */
    @Override
    public String keyListPrefix() {
        return "VALUES ";
    }

    /** Also a trigger's own error, and a key too large for its index. Not a sequence that has run out. */
    @Override
    public boolean isBadRow(SQLException error) {
        return (Flavor.super.isBadRow(error) && !"2200H".equals(error.getSQLState()))
                || "P0001".equals(error.getSQLState())
                || PROGRAM_LIMIT.equals(error.getSQLState());
    }

    /** A server that has used up its transaction ids answers with the state of a key too large. */
    @Override
    public void ruleOutTheServer(SQLException badRow, DataSource source) throws SQLException {
        if (PROGRAM_LIMIT.equals(badRow.getSQLState())) {
            try (Connection connection = source.getConnection()) {
                Sql.of("SELECT txid_current()").queryLong(connection);
            }
        }
    }
}
