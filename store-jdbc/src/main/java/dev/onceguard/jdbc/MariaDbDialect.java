package dev.onceguard.jdbc;

import java.sql.Connection;
import java.sql.SQLException;

/** MariaDB, which has no row alias. */
final class MariaDbDialect extends InnoDbDialect {

    private static final int CHANGED_SINCE_SNAPSHOT = 1020;
    private static final int CONNECTION_KILLED = 1927;

    MariaDbDialect(Connection connection, TableName name) throws SQLException {
        super(connection, name, "", column -> "VALUES(" + column + ")");
    }

    @Override
    String isolationVariable() {
        return "@@tx_isolation";
    }

    @Override
    public Fault classify(SQLException error) {
        return switch (error.getErrorCode()) {
            // Under innodb_snapshot_isolation. It undoes the whole transaction, as a deadlock does.
            case CHANGED_SINCE_SNAPSHOT -> Fault.CONFLICT;
            case CONNECTION_KILLED -> Fault.CONNECTION_LOST;
            default -> super.classify(error);
        };
    }

    @Override
    public String schemaFolder() {
        return "mariadb";
    }
}
