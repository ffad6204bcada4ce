package dev.onceguard.examples.live;

import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.CopyOnWriteArrayList;
import javax.sql.DataSource;
import org.jdbi.v3.core.Jdbi;

/** One run of a scenario, in which two workers take turns. It is driven by one thread at a time. */
final class Race {

    record Row(long id, String artist, String venue, String startsAt) {}

    record View(String table, List<Row> rows, List<Step.View> steps, boolean finished) {}

    private final Scenario scenario;
    private final DataSource dataSource;
    private final Jdbi jdbi;
    private final List<Step> timeline = new CopyOnWriteArrayList<>();
    private final Worker first = new Worker("A", timeline);
    private final Worker second = new Worker("B", timeline);
    private boolean firstIsDue = true;

    Race(Scenario scenario, DataSource dataSource) {
        this.scenario = scenario;
        this.dataSource = dataSource;
        this.jdbi = Jdbi.create(dataSource);
    }

    /** Makes the tables anew, and brings both workers to their first statement. */
    void start() throws InterruptedException {
        dropTables();
        execute("CREATE TABLE " + scenario.table() + " (id BIGINT AUTO_INCREMENT PRIMARY KEY,"
                + " artist VARCHAR(100) NOT NULL, venue VARCHAR(100) NOT NULL, starts_at DATETIME NOT NULL"
                + scenario.constraints() + ")");
        Callable<String> firstJob = scenario.job(Gate.around(dataSource, first), first);
        Callable<String> secondJob = scenario.job(Gate.around(dataSource, second), second);
        first.start(firstJob);
        second.start(secondJob);
        first.awaitStop(second);
        second.awaitStop(first);
    }

    Race again() throws InterruptedException {
        stop();
        Race next = new Race(scenario, dataSource);
        next.start();
        return next;
    }

    /** Lets one worker take one step. The other takes the turn of one that waits for a lock or has finished. */
    void step() throws InterruptedException {
        boolean firstMoves = first.isHeld() && (firstIsDue || !second.isHeld());
        Worker mover = firstMoves ? first : second;
        Worker rival = firstMoves ? second : first;
        if (mover.isHeld()) {
            firstIsDue = !firstMoves;
            mover.release();
        }
        mover.awaitStop(rival);
        // The step may have freed a lock that the rival was waiting for.
        rival.awaitStop(mover);
    }

    View view() {
        boolean finished = first.isFinished() && second.isFinished();
        List<Row> rows = jdbi.withHandle(handle -> handle.createQuery(
                        "SELECT id, artist, venue, CAST(starts_at AS CHAR(19)) FROM " + scenario.table()
                                + " ORDER BY id")
                .map((row, context) -> new Row(row.getLong(1), row.getString(2), row.getString(3), row.getString(4)))
                .list());
        return new View(
                scenario.table(), rows, timeline.stream().map(Step::view).toList(), finished);
    }

    /** Lets both run to their end, so that they give back their locks and connections. */
    void stop() throws InterruptedException {
        first.releaseForGood();
        second.releaseForGood();
        first.join();
        second.join();
    }

    void dropTables() {
        execute("DROP TABLE IF EXISTS " + scenario.table());
        scenario.otherTables().forEach(table -> execute("DROP TABLE IF EXISTS " + table));
    }

    private void execute(String sql) {
        jdbi.useHandle(handle -> handle.execute(sql));
    }
}
