package dev.onceguard.systemtests;

import static org.assertj.core.api.Assertions.assertThat;

import dev.onceguard.OperationInProgressException;
import dev.onceguard.systemtests.Cell.Mode;
import dev.onceguard.systemtests.Cell.Point;
import dev.onceguard.testservers.ChildJvm;
import dev.onceguard.testservers.Database;
import dev.onceguard.testservers.TestDatabase;
import java.io.File;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.EnumSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
import org.jdbi.v3.core.Handle;
import org.jdbi.v3.core.Jdbi;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/** {@link CrashMatrixTest} where an open transaction locks a whole file. So each cell has its own, and so has the provider. */
@Timeout(120)
class SqliteCrashMatrixTest {
    private static final List<Cell> CELLS = Cell.all();

    private final ExecutorService threads = Executors.newCachedThreadPool();
    private final List<TestDatabase> files = new ArrayList<>();
    private final Map<Cell, String> urls = new HashMap<>();
    private final Map<Cell, Shop> shops = new HashMap<>();
    private final Map<Cell, Future<String>> retries = new HashMap<>();
    private Shop provider;
    private ChildJvm child;

    private void takeEveryCellToItsPoint(String journal) {
        provider = shopOnNewFile(journal);
        for (Cell cell : CELLS) {
            shops.put(cell, new Shop(shopOnNewFile(journal), provider));
            urls.put(cell, files.get(files.size() - 1).url());
        }
        child = ChildJvm.start(
                StoppingShop.class, files.stream().map(TestDatabase::url).toArray(String[]::new));
        CELLS.forEach(cell -> child.awaitLine("stopped " + cell.key()));
    }

    private Shop shopOnNewFile(String journal) {
        TestDatabase file = Database.SQLITE.create();
        files.add(file);
        file.execute("PRAGMA journal_mode = " + journal);
        Shop shop = new Shop(file.url(), Duration.ofHours(1));
        shop.createTables();
        return shop;
    }

    @AfterEach
    void cleanUp() {
        threads.shutdownNow();
        if (child != null) {
            child.kill();
        }
        shops.values().forEach(Shop::close);
        provider.close();
        files.forEach(TestDatabase::close);
    }

    @Test
    void killedOwnerLeavesASecondOrderOnlyInLeaseMode() {
        takeEveryCellToItsPoint("DELETE");
        child.kill();

        retryEveryCell();

        assertOrders(EnumSet.of(Point.COMMIT));
    }

    @Test
    void pausedOwnerLeavesASecondOrderOnlyInLeaseMode() throws Exception {
        takeEveryCellToItsPoint("WAL");
        pauseBetweenRenewals();
        retryEveryCell();
        CELLS.stream().filter(cell -> !locksFile(cell)).forEach(this::answer);
        assertThat(CELLS)
                .as("retries that wait for a paused transaction")
                .filteredOn(SqliteCrashMatrixTest::locksFile)
                .noneMatch(cell -> retries.get(cell).isDone());

        // Its transaction has kept the retry out, so the key is still its own once it has renewed.
        resumeUntilRenewed(new Cell(Mode.LEASE, Point.INSERT));
        child.send("go on");

        for (Cell cell : CELLS) {
            boolean finished =
                    cell.point() == Point.COMPLETION || (cell.point() == Point.COMMIT && cell.mode() != Mode.LEASE);
            String expected = finished || locksFile(cell) ? answer(cell) : StoppingShop.LOST;
            assertThat(child.awaitLine("ended " + cell.key())).endsWith(" " + expected);
        }
        assertOrders(EnumSet.of(Point.STEP, Point.COMMIT));
    }

    private static boolean locksFile(Cell cell) {
        return cell.locksRecord() || cell.point() == Point.INSERT;
    }

    /** Paused in the middle of one, the child would lock a file that its cell leaves free. */
    private void pauseBetweenRenewals() throws SQLException {
        List<Handle> locks = new ArrayList<>();
        for (Cell cell : CELLS.stream().filter(cell -> !locksFile(cell)).toList()) {
            Handle lock = Jdbi.open(urls.get(cell) + "?transaction_mode=EXCLUSIVE");
            locks.add(lock);
            lock.getConnection().setAutoCommit(false);
        }
        child.pause();
        for (Handle lock : locks) {
            lock.getConnection().setAutoCommit(true);
            lock.close();
        }
    }

    private void resumeUntilRenewed(Cell cell) throws InterruptedException {
        File notes = new File(urls.get(cell).replace("jdbc:sqlite:", "") + "-onceguard_records-leases");
        long resumedAt = TimeUnit.MILLISECONDS.toMicros(System.currentTimeMillis());
        child.resume();
        while (Stream.ofNullable(notes.list())
                .flatMap(Stream::of)
                .noneMatch(name -> Long.parseLong(name.split("_", -1)[2]) > resumedAt + 1_500_000)) {
            Thread.sleep(20);
        }
    }

    private void assertOrders(Set<Point> doubledInLeaseMode) {
        for (Cell cell : CELLS) {
            String answer = answer(cell);
            boolean doubled = cell.mode() == Mode.LEASE && doubledInLeaseMode.contains(cell.point());
            assertThat(shops.get(cell).orders(cell))
                    .as("orders of %s", cell.key())
                    .hasSize(doubled ? 2 : 1)
                    .contains(answer);
            List<String> calls = provider.providerCalls(cell);
            assertThat(cell.hasStoredStep() ? calls : List.copyOf(Set.copyOf(calls)))
                    .as("charges of %s", cell.key())
                    .hasSize(1);
            assertThat(shops.get(cell).placeOrder(cell, point -> {}))
                    .as("replay of %s", cell.key())
                    .isEqualTo(answer);
        }
    }

    private void retryEveryCell() {
        CELLS.forEach(cell -> retries.put(cell, threads.submit(() -> retryUntilAnswered(cell))));
    }

    private String retryUntilAnswered(Cell cell) throws InterruptedException {
        while (true) {
            try {
                return shops.get(cell).placeOrder(cell, point -> {});
            } catch (OperationInProgressException e) {
                Thread.sleep(100);
            }
        }
    }

    private String answer(Cell cell) {
        return assertThat(retries.get(cell))
                .as("retry of %s", cell.key())
                .succeedsWithin(30, TimeUnit.SECONDS)
                .actual();
    }
}
