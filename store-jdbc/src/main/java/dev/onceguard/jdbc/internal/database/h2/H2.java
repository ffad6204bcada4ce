package dev.onceguard.jdbc.internal.database.h2;

import dev.onceguard.jdbc.internal.Sql;
import dev.onceguard.jdbc.internal.database.Database;
import dev.onceguard.jdbc.internal.feed.FeedDialect;
import dev.onceguard.jdbc.internal.record.StoreDialect;
import dev.onceguard.jdbc.internal.schema.TableName;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.Optional;

/** H2, in any of its compatibility modes. */
public final class H2 implements Database {

    @Override
    public String oldestRelease() {
        return "H2 2.2";
    }

    @Override
    public StoreDialect storeDialect(Connection connection, TableName table) {
        return new H2StoreDialect(table);
    }

    @Override
    public Optional<FeedDialect> feedDialect() {
        return Optional.of(new H2FeedDialect());
    }

    @Override
    public boolean holdsWork(Connection connection) throws SQLException {
        String own = "INFORMATION_SCHEMA.SESSIONS WHERE SESSION_ID = SESSION_ID()";
        return Sql.of("SELECT COUNT(*) FROM " + own + " AND CONTAINS_UNCOMMITTED")
                        .queryLong(connection)
                > 0;
    }

    @Override
    public boolean isInMemory(String url) {
        return url.startsWith("jdbc:h2:mem:");
    }

    @Override
    public boolean isDenial(SQLException error) {
        return "90096".equals(error.getSQLState());
    }
}
