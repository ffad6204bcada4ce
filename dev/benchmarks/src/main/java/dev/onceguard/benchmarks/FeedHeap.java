package dev.onceguard.benchmarks;

import com.zaxxer.hikari.HikariDataSource;
import dev.onceguard.testservers.Database;
import dev.onceguard.testservers.TestDatabase;
import dev.onceguard.upsert.NaturalKeyUpsert;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Instant;
import java.util.stream.IntStream;

/** Loads a million rows into MySQL, and then again, from a JVM with a heap of 64 MB. */
final class FeedHeap {

    private static final int ROWS = 1_000_000;

    private FeedHeap() {}

    static void run() throws IOException, InterruptedException {
        try (TestDatabase database = Database.MYSQL_9.create()) {
            database.execute(
                    "CREATE TABLE events (venue_id INT, event_date DATETIME, ticket_url VARCHAR(200), PRIMARY KEY (event_date, venue_id))");
            String java =
                    Path.of(System.getProperty("java.home"), "bin", "java").toString();
            Process loader = new ProcessBuilder(
                            java,
                            "-Xmx64m",
                            "-cp",
                            System.getProperty("java.class.path"),
                            FeedHeap.class.getName(),
                            database.url())
                    .inheritIO()
                    .start();
            if (loader.waitFor() != 0 || database.queryLong("SELECT COUNT(*) FROM events") != ROWS) {
                throw new IllegalStateException("The small heap did not load the whole feed");
            }
        }
    }

    /** Takes the database's URL. */
    public static void main(String[] args) {
        try (HikariDataSource pool = new HikariDataSource()) {
            pool.setJdbcUrl(args[0]);
            NaturalKeyUpsert<Integer> upsert = NaturalKeyUpsert.<Integer>into(pool, "events")
                    .key("venue_id", n -> n % 500)
                    .key("event_date", n -> Instant.EPOCH.plusSeconds(60L * n))
                    .value("ticket_url", n -> "https://tickets.example/show/" + n)
                    .build();
            for (int load = 0; load < 2; load++) {
                System.out.printf(
                        "In a heap of %d MB: %s%n",
                        Runtime.getRuntime().maxMemory() >> 20, upsert.upsertAll(IntStream.range(0, ROWS)::iterator));
            }
        }
    }
}
