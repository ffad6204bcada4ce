package dev.onceguard.systemtests;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import com.mongodb.client.ClientSession;
import com.mongodb.client.MongoClient;
import com.mongodb.client.MongoClients;
import dev.onceguard.IdempotencyGuard;
import dev.onceguard.IdempotencyKey;
import dev.onceguard.IdempotencyScope;
import dev.onceguard.OperationInProgressException;
import dev.onceguard.PayloadFingerprint;
import dev.onceguard.ResultCodec;
import dev.onceguard.StoreUnavailableException;
import dev.onceguard.mongodb.MongoIdempotencyStore;
import dev.onceguard.testservers.MongoDb;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/** Three members, and a client that by default waits for one of them and reads from any. */
class MongoReplicaSetTest {

    private static final Duration LIMIT = Duration.ofSeconds(60);
    private static final int MOST_KEYS = 5_000;
    private static MongoDb set;

    private final MongoClient client = MongoClients.create(set.newDatabaseUrl() + "&w=1&readPreference=nearest");
    private final MongoIdempotencyStore store = MongoIdempotencyStore.create(client.getDatabase("shop"));
    private final IdempotencyGuard guard =
            IdempotencyGuard.builder(store).lease(Duration.ofSeconds(20)).build();
    private final ExecutorService threads = Executors.newCachedThreadPool();
    private final Map<String, Queue<String>> executions = new ConcurrentHashMap<>();
    private final AtomicBoolean stop = new AtomicBoolean();

    @BeforeAll
    static void start() {
        set = MongoDb.start(3);
    }

    @AfterAll
    static void stopSet() {
        set.close();
    }

    @AfterEach
    void cleanUp() {
        threads.shutdownNow();
        client.close();
    }

    @Test
    void aStepDownUnderLoadRunsNoKeyTwice() {
        store.migrate();
        List<Future<?>> callers = IntStream.range(0, 8)
                .<Future<?>>mapToObj(i -> threads.submit(() -> callUntilStopped("lane " + i / 2)))
                .toList();

        awaitMoreExecutions();
        set.stepDown();
        awaitMoreExecutions();
        stop.set(true);

        callers.forEach(caller -> assertThat(caller).succeedsWithin(LIMIT));
        executions.forEach((key, answers) -> {
            assertThat(answers).containsExactly(call(guard, key));
        });
    }

    @Test
    void nothingIsReplayedOrStartedBeforeAMajorityHasIt() {
        store.migrate();
        String first;
        set.holdReplication(true);
        try {
            first = callInTransaction("lone");
            List<Future<String>> calls = List.of(
                    threads.submit(() -> call(guard, "lone")),
                    threads.submit(() -> callInTransaction("lone")),
                    threads.submit(() -> call(guard, "new")));

            calls.forEach(call -> assertThat(call)
                    .failsWithin(LIMIT)
                    .withThrowableThat()
                    .withCauseInstanceOf(StoreUnavailableException.class));
        } finally {
            set.holdReplication(false);
        }
        assertThat(call(guard, "lone")).isEqualTo(first);
        assertThat(executions).containsOnlyKeys("lone");
    }

    private void awaitMoreExecutions() {
        int before = executions.size();
        await().atMost(LIMIT).until(() -> executions.size() > before + 60);
    }

    private int callUntilStopped(String lane) throws InterruptedException {
        int done = 0;
        while (done < MOST_KEYS && !stop.get()) {
            String key = lane + " key " + done;
            try {
                String answer = call(guard, key);
                assertThat(executions.get(key)).containsExactly(answer);
                done++;
            } catch (OperationInProgressException | StoreUnavailableException e) {
                Thread.sleep(5);
            }
        }
        return done;
    }

    private String callInTransaction(String key) {
        try (ClientSession session = client.startSession()) {
            return session.withTransaction(() -> call(guard.using(store.joining(session)), key));
        }
    }

    private String call(IdempotencyGuard by, String key) {
        return by.run(
                        IdempotencyScope.of("shop"),
                        IdempotencyKey.of(key),
                        PayloadFingerprint.of(key),
                        ResultCodec.string(),
                        reservation -> {
                            String answer = UUID.randomUUID().toString();
                            executions
                                    .computeIfAbsent(key, unused -> new ConcurrentLinkedQueue<>())
                                    .add(answer);
                            return answer;
                        })
                .value();
    }
}
