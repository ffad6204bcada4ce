package dev.onceguard.systemtests;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.SoftAssertions.assertSoftly;

import dev.onceguard.OperationInProgressException;
import dev.onceguard.systemtests.Cell.Mode;
import dev.onceguard.systemtests.Cell.Point;
import dev.onceguard.testservers.ChildJvm;
import dev.onceguard.testservers.Database;
import dev.onceguard.testservers.TestDatabase;
import java.time.Duration;
import java.util.EnumSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.Parameter;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.EnumSource;

/** Stops a process at every {@link Cell} at once and retries. Lease mode's second orders show that one would be seen. */
@ParameterizedClass
@EnumSource(names = {"MYSQL_9", "POSTGRES"})
class CrashMatrixTest {

    private static final List<Cell> CELLS = Cell.all();

    @Parameter
    Database server;

    private final ExecutorService threads = Executors.newCachedThreadPool();
    private final Map<Cell, Future<String>> retries = new HashMap<>();
    private TestDatabase database;
    private Shop shop;
    private ChildJvm child;

    @BeforeEach
    void takeEveryCellToItsPoint() {
        database = server.create();
        shop = new Shop(database.url(), Duration.ofHours(1));
        shop.createTables();
        child = ChildJvm.start(StoppingShop.class, database.url());
        CELLS.forEach(cell -> child.awaitLine("stopped " + cell.key()));
    }

    @AfterEach
    void cleanUp() {
        threads.shutdownNow();
        try (TestDatabase droppedLast = database;
                Shop closedSecond = shop) {
            if (child != null) {
                child.kill();
            }
        }
    }

    @Test
    void killedOwnerLeavesASecondOrderOnlyInLeaseMode() {
        child.kill();
        retryEveryCell();

        assertOrders(EnumSet.of(Point.COMMIT));
    }

    @Test
    void pausedOwnerLeavesASecondOrderOnlyInLeaseMode() {
        child.pause();
        retryEveryCell();
        // Most of these have to wait out their lease, so the pause outlasts it.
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

    private void assertOrders(Set<Point> doubledInLeaseMode) {
        assertSoftly(softly -> {
            for (Cell cell : CELLS) {
                String answer = answer(cell);
                boolean doubled = cell.mode() == Mode.LEASE && doubledInLeaseMode.contains(cell.point());
                softly.assertThat(shop.orders(cell))
                        .as("orders of %s", cell.key())
                        .hasSize(doubled ? 2 : 1)
                        .contains(answer);
                List<String> calls = shop.providerCalls(cell);
                softly.assertThat(Set.copyOf(calls))
                        .as("downstream keys of %s", cell.key())
                        .hasSize(1);
                if (cell.hasStoredStep()) {
                    softly.assertThat(calls).as("charges of %s", cell.key()).hasSize(1);
                }
                softly.assertThat(shop.placeOrder(cell, point -> {}))
                        .as("replay of %s", cell.key())
                        .isEqualTo(answer);
            }
        });
    }

    private void retryEveryCell() {
        CELLS.forEach(cell -> retries.put(cell, threads.submit(() -> retryUntilAnswered(cell))));
    }

    private String retryUntilAnswered(Cell cell) throws InterruptedException {
        while (true) {
            try {
                return shop.placeOrder(cell, point -> {});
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
