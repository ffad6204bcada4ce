package dev.onceguard.jdbc.internal.database.sqlite;

import dev.onceguard.jdbc.internal.database.Database;
import dev.onceguard.jdbc.internal.record.StoreDialect;
import dev.onceguard.jdbc.internal.schema.TableName;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.regex.Pattern;

/** SQLite, in a file that several processes of one machine may share. */
public final class Sqlite implements Database {

    private static final Pattern WITHOUT_A_FILE =
            Pattern.compile("jdbc:sqlite:((file:)?(:memory:)?(\\?.*)?|.*[?&](mode=memory|vfs=memdb).*)");

    /** The first to have OCTET_LENGTH. */
    @Override
    public String oldestRelease() {
        return "SQLite 3.43";
    }

    @Override
    public StoreDialect storeDialect(Connection connection, TableName table) throws SQLException {
        return new SqliteStoreDialect(table, Pragmas.fileOf(connection, table));
    }

    /** SQL cannot ask. */
    @Override
    public boolean holdsWork(Connection connection) {
        return true;
    }

    /** A connection has no current schema. */
    @Override
    public Location locate(Connection connection, String table) {
        return new Location(null, null, null);
    }

    @Override
    public boolean isInMemory(String url) {
        return WITHOUT_A_FILE.matcher(url).matches();
    }
}
