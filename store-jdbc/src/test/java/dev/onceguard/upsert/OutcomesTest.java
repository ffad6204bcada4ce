package dev.onceguard.upsert;

import static dev.onceguard.upsert.UpsertOutcome.INSERTED;
import static dev.onceguard.upsert.UpsertOutcome.REJECTED;
import static dev.onceguard.upsert.UpsertOutcome.STALE;
import static dev.onceguard.upsert.UpsertOutcome.UNCHANGED;
import static dev.onceguard.upsert.UpsertOutcome.UPDATED;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.onceguard.jdbc.internal.Sql;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.EnumSource;

@ParameterizedClass
@EnumSource(FeedTest.Setup.class)
class OutcomesTest extends FeedTest {

    @Test
    void rowIsInsertedThenUnchangedThenUpdatedAndCountsAreExact() throws Exception {
        NaturalKeyUpsert<Show> shows = createShows().build();
        Show show = Show.number(0);

        assertThat(List.of(
                        shows.upsert(show),
                        shows.upsert(show),
                        shows.upsert(show.withSeats(null, 1)),
                        shows.upsert(show)))
                .containsExactly(INSERTED, UNCHANGED, UPDATED, UPDATED);
        assertThat(column("SELECT CONCAT(starts_at, '') FROM shows")).containsExactly("2026-03-08 02:30:00");

        shows.upsertAll(shows(90));
        List<Show> feed = shows(100);
        IntStream.range(0, 5).forEach(i -> feed.set(i * 7, feed.get(i * 7).withSeats(0, 1)));
        assertThat(shows.upsertAll(feed)).hasToString("10 inserted, 5 updated, 85 unchanged, 0 stale, 0 rejected");
        assertThat(database.queryLong("SELECT SUM(seats) FROM shows")).isEqualTo(9500);
    }

    @Test
    void highestVersionWinsAndThenTheLastRow() throws Exception {
        NaturalKeyUpsert<Show> shows =
                createShows().version("revision", Show::revision).build();
        Show show = Show.number(0);

        assertThat(resultsOf(
                        shows,
                        List.of(
                                show.withSeats(1, 2),
                                show.withSeats(2, 1),
                                show.withSeats(3, 2),
                                show.withSeats(3, 2))))
                .extracting(UpsertResult::outcome)
                .containsExactly(INSERTED, STALE, UPDATED, UNCHANGED);
        assertThat(shows.upsert(show.withSeats(4, 1))).isEqualTo(STALE);
        assertThat(column("SELECT seats FROM shows")).containsExactly("3");
        assertThat(shows.upsert(show.withSeats(3, 10))).isEqualTo(UPDATED);
    }

    @Test
    void badRowsAreRejectedWithPositionAndReasonAndOverwriteNothing() throws Exception {
        NaturalKeyUpsert<Show> shows = createShows().build();
        List<Show> feed = shows(12);
        feed.set(1, new Show("no venue", null, EVENING, "a", 1, 1));
        feed.set(3, new Show("x".repeat(21), 1, EVENING, "b", 1, 1));
        feed.set(5, feed.get(5).withSeats(40_000, 1));
        feed.set(7, new Show("unknown venue", 2, EVENING, "c", 1, 1));
        feed.set(9, new Show("takes a url", 1, EVENING, "url 0", 1, 1));
        feed.set(11, new Show(feed.get(2).artist(), 1, feed.get(2).startsAt(), "url 0", 1, 1));

        for (UpsertOutcome others : List.of(INSERTED, UNCHANGED)) {
            List<UpsertResult<Show>> results = resultsOf(shows, feed);

            assertThat(results).extracting(UpsertResult::row).isEqualTo(feed);
            assertThat(results)
                    .allSatisfy(result -> assertThat(result.outcome())
                            .as(result.toString())
                            .isEqualTo(result.index() % 2 == 0 ? others : REJECTED));
            assertThat(results.get(1).reason()).isEqualTo("venue is null, and it is part of the key");
            assertThat(results.get(3).reason()).isEqualTo("artist is too long: the limit is 20 characters");
            assertThat(results.get(5).reason()).containsIgnoringCase("out of range");
            assertThat(results.get(7).reason()).containsIgnoringCase("foreign key");
            assertThat(results.get(9).reason()).contains("clashes with another row on a unique index");
        }
        assertThatIllegalArgumentException()
                .isThrownBy(() -> shows.upsert(feed.get(9)))
                .withMessageContaining("clashes");
        assertThat(column("SELECT CONCAT(artist, ' ', url, ' ', seats) FROM shows"))
                .containsExactlyInAnyOrderElementsOf(IntStream.of(0, 2, 4, 6, 8, 10)
                        .mapToObj(n -> "artist " + n + " url " + n + " 100")
                        .toList());
    }

    @Test
    void badRowIsRejectedThoughALaterOneHasItsKey() throws Exception {
        NaturalKeyUpsert<Show> shows = createShows().build();
        List<Show> feed = List.of(Show.number(0).withSeats(40_000, 1), Show.number(0));

        assertThat(resultsOf(shows, feed)).extracting(UpsertResult::outcome).containsExactly(REJECTED, INSERTED);
        assertThat(resultsOf(shows, feed)).extracting(UpsertResult::outcome).containsExactly(REJECTED, UNCHANGED);
    }

    @Test
    void replayWritesNothingAndUsesNoId() throws Exception {
        NaturalKeyUpsert<Show> shows = createShows().build();
        shows.upsertAll(shows(1200));
        shows.upsert(Show.number(5000));
        String trace = setup == Setup.POSTGRES
                ? "SELECT CONCAT(xmin, xmax, ctid) FROM shows ORDER BY id"
                : setup == Setup.H2
                        ? "SELECT last_modification FROM information_schema.tables WHERE table_name = 'SHOWS'"
                        : null;
        List<String> before = trace != null ? column(trace) : writeCounts();

        assertThat(shows.upsertAll(shows(1200)).unchanged()).isEqualTo(1200);

        assertThat(trace != null ? column(trace) : writeCounts()).isNotEmpty().isEqualTo(before);
        long lastId = database.queryLong("SELECT MAX(id) FROM shows");
        shows.upsert(Show.number(5001));
        assertThat(database.queryLong("SELECT MAX(id) FROM shows")).isEqualTo(lastId + 1);
    }

    private List<String> writeCounts() throws Exception {
        try (var connection = pool.getConnection()) {
            return Sql.of("SHOW GLOBAL STATUS WHERE variable_name IN ('Com_insert', 'Com_update')")
                    .query(connection, row -> row.getString(2));
        }
    }

    @Test
    void fourWorkersInsertAndUpdateEachKeyOnce() throws Exception {
        NaturalKeyUpsert<Show> shows = createShows().build();

        List<UpsertReport> first = race(shows, 100);
        List<UpsertReport> second = race(shows, 7);

        assertThat(database.queryLong("SELECT COUNT(*) FROM shows WHERE seats = 7"))
                .isEqualTo(database.queryLong("SELECT COUNT(*) FROM shows"))
                .isEqualTo(1100);
        assertThat(first.stream().mapToLong(UpsertReport::inserted).sum()).isEqualTo(1100);
        assertThat(first.stream().mapToLong(UpsertReport::unchanged).sum()).isEqualTo(3300);
        assertThat(second.stream().mapToLong(UpsertReport::updated).sum()).isEqualTo(1100);
        assertThat(second.stream().mapToLong(UpsertReport::unchanged).sum()).isEqualTo(3300);
    }

    /** Two workers keep the feed's order, and two shuffle it. */
    private static List<UpsertReport> race(NaturalKeyUpsert<Show> shows, int seats) throws Exception {
        List<Callable<UpsertReport>> workers = IntStream.range(0, 4)
                .<Callable<UpsertReport>>mapToObj(worker -> {
                    List<Show> feed = shows(1100);
                    feed.replaceAll(show -> show.withSeats(seats, 1));
                    if (worker > 1) {
                        Collections.shuffle(feed, new Random(worker));
                    }
                    return () -> shows.upsertAll(feed);
                })
                .toList();
        ExecutorService threads = Executors.newCachedThreadPool();
        try {
            List<UpsertReport> reports = new ArrayList<>();
            for (Future<UpsertReport> report : threads.invokeAll(workers)) {
                reports.add(report.get());
            }
            return reports;
        } finally {
            threads.shutdown();
        }
    }

    @Test
    void loadThatStopsKeepsItsChunksAndCanRunAgain() {
        NaturalKeyUpsert<Show> shows = createShows().build();

        assertThatThrownBy(() -> shows.upsertAll(shows(1100), result -> {
                    throw new IllegalStateException(database.queryLong("SELECT COUNT(*) FROM shows") + " committed");
                }))
                .hasMessage("1000 committed");

        assertThat(shows.upsertAll(shows(1100)))
                .hasToString("100 inserted, 0 updated, 1000 unchanged, 0 stale, 0 rejected");
    }

    @Test
    void knownRowsAfterAChunkOfNewOnesKeepTheirOutcomes() {
        NaturalKeyUpsert<Show> shows =
                createShows().version("revision", Show::revision).build();
        shows.upsertAll(List.of(
                Show.number(1001),
                Show.number(1002).withSeats(1, 0),
                Show.number(1003).withSeats(1, 2)));

        assertThat(shows.upsertAll(shows(1005)))
                .hasToString("1002 inserted, 1 updated, 1 unchanged, 1 stale, 0 rejected");
    }

    @Test
    void theIndexDecidesWhetherCaseMakesAnotherKeyAndAValueIsExact() {
        NaturalKeyUpsert<Show> shows = createShows().build();
        shows.upsert(new Show("abba", 1, EVENING, "url", 1, 1));

        assertThat(resultsOf(shows, List.of(new Show("ABBA", 1, EVENING, null, 1, 1), Show.number(1))))
                .extracting(UpsertResult::outcome)
                .containsExactly(setup.isInnoDb() ? UPDATED : INSERTED, INSERTED);
        shows.upsert(new Show("abba", 1, EVENING, "url", 1, 1));
        assertThat(shows.upsert(new Show("abba", 1, EVENING, "URL", 1, 1))).isEqualTo(UPDATED);
    }
}
