package dev.onceguard.examples;

import com.zaxxer.hikari.HikariDataSource;
import dev.onceguard.cache.CaffeineIdempotencyStore;
import dev.onceguard.jdbc.JdbcIdempotencyStore;
import java.sql.SQLException;
import java.util.concurrent.ExecutionException;
import java.util.function.Consumer;

/** The program behind {@code mvn -q -Pdemo}. With {@code -Djdbc.url} it uses that database. */
public final class Demo {

    private Demo() {}

    public static void main(String[] args) throws InterruptedException, ExecutionException {
        if (!run(System.getProperty("jdbc.url", ""), System.out::println)) {
            // An exception would make Maven bury the one line that matters.
            System.exit(1);
        }
    }

    /** Returns false, after one line that says why, if the database cannot be used. */
    static boolean run(String jdbcUrl, Consumer<String> out) throws InterruptedException, ExecutionException {
        if (jdbcUrl.isBlank()) {
            out.accept("Onceguard on the embedded store");
            new Tour(CaffeineIdempotencyStore.create(), out).run();
            return true;
        }
        try (HikariDataSource dataSource = new HikariDataSource()) {
            dataSource.setJdbcUrl(jdbcUrl);
            JdbcIdempotencyStore store;
            try {
                store = JdbcIdempotencyStore.create(dataSource);
                store.migrate();
            } catch (RuntimeException e) {
                out.accept("Cannot use jdbc.url (" + reason(e)
                        + "). Expected jdbc:mysql://HOST:PORT/DATABASE?user=USER&password=PASSWORD");
                return false;
            }
            out.accept("Onceguard on your database");
            new Tour(store, out).run();
            return true;
        }
    }

    /** The driver's own words, where there are any. */
    private static String reason(Throwable failure) {
        Throwable cause = failure;
        while (!(cause instanceof SQLException) && cause.getCause() != null) {
            cause = cause.getCause();
        }
        return String.valueOf(cause.getMessage())
                .lines()
                .findFirst()
                .orElse(cause.getClass().getName());
    }
}
