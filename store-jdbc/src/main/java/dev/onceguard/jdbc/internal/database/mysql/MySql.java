package dev.onceguard.jdbc.internal.database.mysql;

import dev.onceguard.jdbc.internal.Sql;
import dev.onceguard.jdbc.internal.database.Database;
import dev.onceguard.jdbc.internal.feed.FeedDialect;
import dev.onceguard.jdbc.internal.record.StoreDialect;
import dev.onceguard.jdbc.internal.schema.TableName;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Stream;

/** MySQL or MariaDB, through the driver of either. */
public record MySql(boolean mariaDb) implements Database {

    @Override
    public String oldestRelease() {
        return mariaDb ? "MariaDB 10.6" : "MySQL 8.0.19";
    }

    @Override
    public StoreDialect storeDialect(Connection connection, TableName table) throws SQLException {
        return new MySqlStoreDialect(connection, table, mariaDb);
    }

    @Override
    public Optional<FeedDialect> feedDialect() {
        return Optional.of(new MySqlFeedDialect(mariaDb));
    }

    @Override
    public boolean isNamed(String productName) {
        return productName.equals("MySQL") || productName.equals("MariaDB");
    }

    /** ProxySQL answers a bare SELECT VERSION() itself. */
    @Override
    public String version(Connection connection) throws SQLException {
        return Sql.of("SELECT CONCAT(VERSION())").queryText(connection);
    }

    /** MariaDB puts 5.5.5 before its version for MySQL's clients. */
    @Override
    public String ownVersion(String version) {
        return version.contains("MariaDB") == mariaDb ? version.replaceFirst("^5\\.5\\.5-", "") : "";
    }

    @Override
    public boolean holdsWork(Connection connection) throws SQLException {
        return Sql.isRefusedInTransaction(
                () -> Sql.of("SET TRANSACTION READ WRITE").update(connection));
    }

    @Override
    public void abandon(Connection connection) throws SQLException {
        connection.rollback();
        Sql.of("START TRANSACTION READ ONLY").update(connection);
    }

    @Override
    public boolean isDenial(SQLException error) {
        return "42000".equals(error.getSQLState());
    }

    @Override
    public boolean isOutage(SQLException error) {
        return error.getErrorCode() == MySqlStoreDialect.SERVER_READ_ONLY;
    }

    /** The drivers' own limits give no code, and that of MariaDB's is only a cause. */
    static boolean isOverPacketLimit(SQLException error) {
        return Stream.<Throwable>iterate(error, Objects::nonNull, Throwable::getCause)
                .limit(5)
                .anyMatch(cause ->
                        cause.getClass().getSimpleName().matches("PacketTooBigException|.*MaxAllowedPacketException"));
    }
}
