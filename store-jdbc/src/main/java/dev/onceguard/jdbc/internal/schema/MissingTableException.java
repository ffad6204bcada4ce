package dev.onceguard.jdbc.internal.schema;

import java.sql.SQLException;

/** The database's own error, under a type by which the starter knows it on any database. */
public final class MissingTableException extends SQLException {

    private static final long serialVersionUID = 1L;

    public MissingTableException(SQLException error) {
        super(error.getMessage(), error.getSQLState(), error.getErrorCode(), error);
    }
}
