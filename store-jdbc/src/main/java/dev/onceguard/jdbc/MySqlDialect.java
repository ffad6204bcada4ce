package dev.onceguard.jdbc;

import java.sql.Connection;
import java.sql.SQLException;

/** MySQL, which has replaced {@code VALUES(column)} with a row alias. */
final class MySqlDialect extends InnoDbDialect {

    MySqlDialect(Connection connection, TableName name) throws SQLException {
        super(connection, name, " AS `new row`", column -> "`new row`." + column);
    }

    @Override
    String isolationVariable() {
        return "@@transaction_isolation";
    }

    @Override
    public String schemaFolder() {
        return "mysql";
    }
}
