package dev.onceguard.spring;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.zaxxer.hikari.HikariDataSource;
import com.zaxxer.hikari.HikariPoolMXBean;
import dev.onceguard.OperationInProgressException;
import dev.onceguard.testservers.Database;
import dev.onceguard.testservers.TestDatabase;
import dev.onceguard.testservers.Threads;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.Callable;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Future;
import java.util.function.BooleanSupplier;
import java.util.stream.Stream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Fifteen duplicates arrive while the first call holds its record in an open transaction. The pool has ten connections. */
class DuplicatesTest {

    private static final int DUPLICATES = 15;

    private final CountDownLatch running = new CountDownLatch(1);
    private final CountDownLatch mayEnd = new CountDownLatch(1);

    @ParameterizedTest
    @EnumSource(names = {"MYSQL_9", "POSTGRES"})
    void theyHoldNoConnectionForLong(Database server) throws Exception {
        try (TestDatabase database = server.create();
                App app = new App(
                        false,
                        Layers.BEANS,
                        "spring.datasource.url=" + database.url(),
                        "onceguard.jdbc.initialize-schema=always")) {
            Layers.Front front = app.bean(Layers.Front.class);
            Layers.Orders orders = app.bean(Layers.Orders.class);
            HikariPoolMXBean pool = app.bean(HikariDataSource.class).getHikariPoolMXBean();
            Future<String> first = Threads.start(() -> front.transactionalCall("k", this::slowly));
            running.await();

            List<Thread> threads = new CopyOnWriteArrayList<>();
            List<Future<String>> queued = duplicates(() -> {
                threads.add(Thread.currentThread());
                return front.transactionalCall("k", this::slowly);
            });
            await(() -> threads.size() == DUPLICATES
                    && threads.stream().allMatch(each -> each.getState() == Thread.State.TIMED_WAITING));
            assertThat(pool.getActiveConnections())
                    .as("with duplicates that begin their own transactions")
                    .isOne();

            List<Future<String>> inTransactions =
                    duplicates(() -> orders.inTransaction(() -> front.transactionalCall("k", this::slowly)));
            await(() -> inTransactions.stream().filter(Future::isDone).count() == DUPLICATES - 1);
            assertThat(pool.getActiveConnections())
                    .as("with duplicates in their callers' transactions")
                    .isEqualTo(2);
            assertThat(inTransactions)
                    .filteredOn(Future::isDone)
                    .allSatisfy(refused ->
                            assertThatThrownBy(refused::get).hasCauseInstanceOf(OperationInProgressException.class));
            Future<String> waiting = inTransactions.stream()
                    .filter(each -> !each.isDone())
                    .findAny()
                    .orElseThrow();

            mayEnd.countDown();
            assertThat(waiting.get()).isEqualTo(first.get());
            for (Future<String> duplicate : queued) {
                assertThat(duplicate.get()).isEqualTo(first.get());
            }
        } finally {
            mayEnd.countDown();
        }
    }

    private String slowly() throws InterruptedException {
        running.countDown();
        mayEnd.await();
        return UUID.randomUUID().toString();
    }

    private static List<Future<String>> duplicates(Callable<String> call) {
        return Stream.generate(() -> Threads.start(call)).limit(DUPLICATES).toList();
    }

    private static void await(BooleanSupplier condition) throws InterruptedException {
        for (int i = 0; !condition.getAsBoolean(); i++) {
            assertThat(i).as("times that the condition was tried").isLessThan(1000);
            Thread.sleep(20);
        }
    }
}
