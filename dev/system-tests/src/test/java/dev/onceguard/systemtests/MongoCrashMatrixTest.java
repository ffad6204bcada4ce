package dev.onceguard.systemtests;

import static org.assertj.core.api.Assertions.assertThat;

import dev.onceguard.OperationInProgressException;
import dev.onceguard.StoreUnavailableException;
import dev.onceguard.systemtests.Cell.Mode;
import dev.onceguard.systemtests.Cell.Point;
import dev.onceguard.testservers.ChildJvm;
import dev.onceguard.testservers.MongoDb;
import java.time.Duration;
import java.util.EnumSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

/** {@link CrashMatrixTest} on MongoDB, where a dead client's transaction stays open until the server ends it. */
class MongoCrashMatrixTest {

    private static final List<Cell> CELLS = Cell.all();

    private final String url = MongoDb.shared().newDatabaseUrl();
    private final MongoShop shop = new MongoShop(url, Duration.ofHours(1));
    private final ExecutorService threads = Executors.newCachedThreadPool();
    private final Map<Cell, Future<String>> retries = new HashMap<>();
    private ChildJvm child;

    @AfterEach
    void cleanUp() {
        threads.shutdownNow();
        if (child != null) {
            child.kill();
        }
        shop.close();
    }

    @Test
    void killedOwnerLeavesASecondOrderOnlyInLeaseMode() {
        takeEveryCellToItsPoint();
        child.kill();
        MongoDb.shared().abortOpenTransactions();
        retryEveryCell();

        assertOrders(EnumSet.of(Point.COMMIT));
    }

    @Test
    void pausedOwnerLeavesASecondOrderOnlyInLeaseMode() {
        takeEveryCellToItsPoint();
        child.pause();
        retryEveryCell();
        CELLS.stream().filter(cell -> !cell.locksRecord()).forEach(this::answer);
        assertThat(CELLS)
                .as("retries that wait for a paused transaction")
                .filteredOn(Cell::locksRecord)
                .noneMatch(cell -> retries.get(cell).isDone());

        child.resume();
        child.send("go on");

        for (Cell cell : CELLS) {
            boolean finished =
                    cell.point() == Point.COMPLETION || (cell.point() == Point.COMMIT && cell.mode() != Mode.LEASE);
            String expected = finished || cell.locksRecord() ? answer(cell) : StoppingShop.LOST;
            assertThat(child.awaitLine("ended " + cell.key())).endsWith(" " + expected);
        }
        assertOrders(EnumSet.of(Point.STEP, Point.INSERT, Point.COMMIT));
    }

    private void takeEveryCellToItsPoint() {
        shop.createCollections();
        child = ChildJvm.start(MongoShop.class, url);
        CELLS.forEach(cell -> child.awaitLine("stopped " + cell.key()));
    }

    private void assertOrders(Set<Point> doubledInLeaseMode) {
        for (Cell cell : CELLS) {
            String answer = answer(cell);
            boolean doubled = cell.mode() == Mode.LEASE && doubledInLeaseMode.contains(cell.point());
            List<String> calls = shop.providerCalls(cell.key());
            assertThat(shop.orders(cell.key()))
                    .as("orders of %s", cell.key())
                    .hasSize(doubled ? 2 : 1)
                    .contains(answer);
            assertThat(Set.copyOf(calls))
                    .as("downstream keys of %s", cell.key())
                    .hasSize(1);
            if (cell.hasStoredStep()) {
                assertThat(calls).as("charges of %s", cell.key()).hasSize(1);
            }
            assertThat(shop.placeOrder(cell.mode(), cell.key(), point -> {}))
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
                return shop.placeOrder(cell.mode(), cell.key(), point -> {});
            } catch (OperationInProgressException | StoreUnavailableException e) {
                Thread.sleep(100);
            }
        }
    }

    private String answer(Cell cell) {
        return assertThat(retries.get(cell))
                .as("retry of %s", cell.key())
                .succeedsWithin(Duration.ofSeconds(30))
                .actual();
    }
}
