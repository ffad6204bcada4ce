package dev.onceguard.benchmarks;

import dev.onceguard.testservers.Database;
import dev.onceguard.testservers.TestDatabase;
import dev.onceguard.upsert.NaturalKeyUpsert;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.time.Instant;
import java.time.LocalDateTime;
import java.time.ZoneOffset;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;
import javax.sql.DataSource;

/** Loads a feed into an empty MySQL table and then again, with {@code upsertAll} and with MySQL's own upsert. */
public final class FeedBenchmark {

    private record Show(int artist, int venue, Instant startsAt, String url, boolean soldOut) {}

    private interface Load {
        void run(List<Show> feed) throws SQLException;
    }

    private record Variant(String name, int rows, Load load, List<Double> newRows, List<Double> replays) {
        Variant(String name, int rows, Load load) {
            this(name, rows, load, new ArrayList<>(), new ArrayList<>());
        }
    }

    private static final int ROWS = 100_000;

    /** A commit for each of all the rows would take minutes. A smaller table only favours this variant. */
    private static final int ROWS_ONE_BY_ONE = 2_000;

    private static final int ROUNDS = 3;
    private static final int CHUNK = 1000;

    private FeedBenchmark() {}

    /** Prints the median rates, and the ratios between them. */
    public static void main(String[] args) throws Exception {
        Random random = new Random(1);
        List<Show> feed = IntStream.range(0, ROWS)
                .mapToObj(i -> new Show(
                        random.nextInt(20_000),
                        random.nextInt(500),
                        Instant.parse("2027-01-01T00:00:00Z").plusSeconds(300L * i),
                        "https://tickets.example/show/" + i,
                        i % 10 == 0))
                .toList();
        try (TestDatabase database = Database.MYSQL_9.create()) {
            database.execute(
                    "CREATE TABLE events (id BIGINT AUTO_INCREMENT PRIMARY KEY, artist_id INT NOT NULL, venue_id INT NOT NULL,"
                            + " event_date DATETIME NOT NULL, ticket_url VARCHAR(200), is_sold_out BOOLEAN NOT NULL, UNIQUE (artist_id, venue_id, event_date))");
            DataSource pool = database.pool();
            NaturalKeyUpsert<Show> upsert = NaturalKeyUpsert.<Show>into(pool, "events")
                    .key("artist_id", Show::artist)
                    .key("venue_id", Show::venue)
                    .key("event_date", Show::startsAt)
                    .value("ticket_url", Show::url)
                    .value("is_sold_out", Show::soldOut)
                    .build();
            List<Variant> variants = List.of(
                    new Variant("upsertAll", ROWS, upsert::upsertAll),
                    new Variant("plain upsert of 1,000 rows", ROWS, rows -> plainUpsert(pool, rows, CHUNK)),
                    new Variant("plain upsert of each row", ROWS_ONE_BY_ONE, rows -> plainUpsert(pool, rows, 1)));
            // Round 0 warms up. Each round starts with another variant.
            for (int round = 0; round <= ROUNDS; round++) {
                for (int i = 0; i < variants.size(); i++) {
                    measure(database, variants.get((i + round) % variants.size()), feed, round > 0);
                }
            }
            print(variants);
        }
        FeedHeap.run();
    }

    private static void measure(TestDatabase database, Variant variant, List<Show> feed, boolean counts)
            throws SQLException {
        database.execute("TRUNCATE TABLE events");
        for (List<Double> rates : List.of(variant.newRows(), variant.replays())) {
            long start = System.nanoTime();
            variant.load().run(feed.subList(0, variant.rows()));
            double rate = variant.rows() * 1e9 / (System.nanoTime() - start);
            if (database.queryLong("SELECT COUNT(*) FROM events") != variant.rows()) {
                throw new IllegalStateException(variant.name() + " did not leave one row per key");
            }
            if (counts) {
                rates.add(rate);
            }
        }
    }

    private static void plainUpsert(DataSource pool, List<Show> feed, int rowsEach) throws SQLException {
        String sql = "INSERT INTO events (artist_id, venue_id, event_date, ticket_url, is_sold_out) VALUES "
                + String.join(",", Collections.nCopies(rowsEach, "(?,?,?,?,?)"))
                + " AS n ON DUPLICATE KEY UPDATE ticket_url = n.ticket_url, is_sold_out = n.is_sold_out";
        try (Connection connection = pool.getConnection();
                PreparedStatement statement = connection.prepareStatement(sql)) {
            for (int from = 0; from < feed.size(); from += rowsEach) {
                int index = 1;
                for (Show show : feed.subList(from, from + rowsEach)) {
                    statement.setInt(index++, show.artist());
                    statement.setInt(index++, show.venue());
                    statement.setObject(index++, LocalDateTime.ofInstant(show.startsAt(), ZoneOffset.UTC));
                    statement.setString(index++, show.url());
                    statement.setBoolean(index++, show.soldOut());
                }
                statement.executeUpdate();
            }
        }
    }

    private static void print(List<Variant> variants) {
        Variant ours = variants.get(0);
        System.out.printf("%-28s %12s %10s %12s %10s%n", "", "new rows/s", "ours is", "replayed/s", "ours is");
        for (Variant variant : variants) {
            System.out.printf(
                    "%-28s %,12.0f %9.2fx %,12.0f %9.2fx%n",
                    variant.name(),
                    median(variant.newRows()),
                    median(ours.newRows()) / median(variant.newRows()),
                    median(variant.replays()),
                    median(ours.replays()) / median(variant.replays()));
        }
    }

    private static double median(List<Double> rates) {
        return rates.stream().sorted().toList().get(rates.size() / 2);
    }
}
