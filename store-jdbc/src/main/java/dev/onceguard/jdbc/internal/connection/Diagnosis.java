package dev.onceguard.jdbc.internal.connection;

import dev.onceguard.internal.OutageDetector;
import dev.onceguard.jdbc.internal.database.Database;
import java.sql.SQLException;
import java.util.function.BiPredicate;

/** What an error means where it is not known which database gave it, so that each is asked. */
public final class Diagnosis implements OutageDetector {

    private static final String CONNECTION_REJECTED = "08004";

    /** Returns a sentence to end the error's message with, after its leading space, or "" if no remedy is known. */
    public static String remedyFor(SQLException error) {
        return SupportedDatabases.ALL.stream()
                .flatMap(database -> database.remedyFor(error).stream())
                .reduce("", (text, remedy) -> text + " " + remedy);
    }

    /** Not a server or a pooler that is only full, and may yet let a connection of the pool come free. */
    static boolean isDown(SQLException error) {
        String state = String.valueOf(error.getSQLState());
        boolean isFull = state.equals(CONNECTION_REJECTED) || any(Database::isFull, error);
        return (state.startsWith("08") && !isFull) || any(Database::isOutage, error);
    }

    @Override
    public boolean isOutage(Throwable failure) {
        return failure instanceof SQLException error && any(Database::isOutage, error);
    }

    private static boolean any(BiPredicate<Database, SQLException> says, SQLException error) {
        return SupportedDatabases.ALL.stream().anyMatch(database -> says.test(database, error));
    }
}
