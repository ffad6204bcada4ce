package dev.onceguard.jdbc.internal;

import java.sql.SQLException;

/** What to tell the user about an error whose cause lies in how the database is reached. */
public final class Remedies {

    private Remedies() {}

    /** Returns a sentence to end the error's message with, after its leading space, or "" if no remedy is known. */
    public static String of(SQLException error) {
        return meetsAnotherSessionsStatements(error)
                ? " Behind a pooler in transaction mode, such as PgBouncer, add prepareThreshold=0 to the JDBC URL."
                : "";
    }

    /** The name that PostgreSQL's driver gave a statement is taken, is unknown, or stands for other parameters. */
    private static boolean meetsAnotherSessionsStatements(SQLException error) {
        return switch (String.valueOf(error.getSQLState())) {
            case "42P05", "26000" -> true;
            case "08P01" -> String.valueOf(error.getMessage()).matches("(?s).*\\bS_\\d+\\b.*");
            default -> false;
        };
    }
}
