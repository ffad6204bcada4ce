package dev.onceguard.messaging;

import static dev.onceguard.message.Disposition.HANDLED;
import static dev.onceguard.message.Disposition.RETRY_LATER;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.onceguard.IdempotencyGuard;
import dev.onceguard.IdempotencyKey;
import dev.onceguard.IdempotencyScope;
import dev.onceguard.Outcome;
import dev.onceguard.PayloadFingerprint;
import dev.onceguard.ResultCodec;
import dev.onceguard.cache.CaffeineIdempotencyStore;
import dev.onceguard.message.Disposition;
import dev.onceguard.message.MessageDeduplicator;
import dev.onceguard.testservers.ChildJvm;
import dev.onceguard.testservers.Database;
import dev.onceguard.testservers.TcpProxy;
import dev.onceguard.testservers.TestDatabase;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** What holds on every broker that pushes messages, and in every mode of its sessions. */
abstract class QueueContract<M> {

    private static final Duration PATIENT = Duration.ofMinutes(10);

    final String name = "q" + UUID.randomUUID();
    final List<String> events = new CopyOnWriteArrayList<>();
    TestQueue<M> queue;
    private final Deque<AutoCloseable> open = new ArrayDeque<>();

    abstract TestQueue<M> createQueue() throws Exception;

    @BeforeEach
    void openQueue() throws Exception {
        queue = createQueue();
        open.push(queue::close);
    }

    @AfterEach
    void closeAll() throws Exception {
        while (!open.isEmpty()) {
            open.pop().close();
        }
    }

    @Test
    void aMessageThatMustWaitIsHeldAndReadAgainWithGrowingPauses() throws Exception {
        List<Long> times = new CopyOnWriteArrayList<>();
        queue.send(List.of("m1"), "body");
        consume(message -> {
            times.add(System.nanoTime());
            events.add(describe(message) + " " + new String(queue.body(message), UTF_8));
            return events.size() < 6 ? RETRY_LATER : HANDLED;
        });
        queue.awaitEmpty();
        assertThat(events).hasSize(6).containsOnly("m1 body");
        assertThat(Duration.ofNanos(times.get(5) - times.get(4))).isGreaterThan(Duration.ofMillis(150));
    }

    @Test
    void aMessageGoesBackWhenPatienceRunsOut() throws Exception {
        queue.send(List.of("m1"), "body");
        closing(queue.consume(
                message -> {
                    events.add(describe(message));
                    return queue.redelivered(message) ? HANDLED : RETRY_LATER;
                },
                this::noteRejection,
                Duration.ofMillis(300)));
        queue.awaitEmpty();
        assertThat(events).startsWith("m1").endsWith("m1 again").hasSizeLessThan(9);
    }

    @Test
    void aFailedMessageComesBackAfterAPauseAndNoLaterAcknowledgementCoversIt() throws Exception {
        queue.send(List.of("exception", "error", "null", "fine"), "body");
        List<String> tried = new CopyOnWriteArrayList<>();
        long start = System.nanoTime();
        consume(message -> {
            String id = queue.id(message);
            if (!id.equals("fine") && !tried.contains(id)) {
                tried.add(id);
                return switch (id) {
                    case "exception" -> throw new Exception("refused");
                    case "error" -> throw new StackOverflowError();
                    default -> null;
                };
            }
            events.add(id);
            return HANDLED;
        });
        queue.awaitEmpty();
        assertThat(events).containsExactlyInAnyOrder("exception", "error", "null", "fine");
        assertThat(Duration.ofNanos(System.nanoTime() - start)).isGreaterThan(TestQueue.FAILURE_PAUSE.multipliedBy(3));
    }

    @Test
    void conflictsAndMessagesWithoutAnIdLeaveOnlyThroughARejectionHandlerThatReturns() throws Exception {
        MessageDeduplicator<M> dedup = queue.deduplicator(billing().guard, "billing")
                .payload(queue::body)
                .build();
        queue.send(List.of("m1", "m1"), "first");
        queue.send(List.of("m1", ""), "second");
        AtomicBoolean refuse = new AtomicBoolean(true);
        closing(queue.consume(
                message -> dedup.handle(message, (fresh, reservation) -> events.add("billed")),
                (message, reason) -> {
                    if (refuse.getAndSet(false)) {
                        throw new Exception("no room");
                    }
                    noteRejection(message, reason);
                },
                PATIENT));
        queue.awaitEmpty();
        assertThat(events).containsExactlyInAnyOrder("billed", "CONFLICT second", "INVALID second");
    }

    @Test
    void aMessageThatFailedAfterAStepAndWasThenErasedIsSetAside() throws Exception {
        IdempotencyGuard guard = IdempotencyGuard.of(CaffeineIdempotencyStore.create());
        MessageDeduplicator<M> dedup = queue.deduplicator(guard, "billing").build();
        queue.send(List.of("m1"), "body");
        consume(message -> {
            try {
                return dedup.handle(message, (fresh, reservation) -> {
                    reservation.step("charge", ResultCodec.string(), key -> "" + events.add("charged"));
                    throw new IllegalStateException();
                });
            } finally {
                guard.eraseResults(IdempotencyScope.of("onceguard.message"));
            }
        });
        queue.awaitEmpty();
        assertThat(events).containsExactly("charged", "INVALID body");
    }

    @Test
    void aMessageWhoseTwinIsBeingHandledWaitsAndRunsWhenThatFails() throws Exception {
        IdempotencyGuard guard = billing().guard;
        MessageDeduplicator<M> dedup = queue.deduplicator(guard, "billing").build();
        Outcome.Started twin = (Outcome.Started) guard.begin(
                IdempotencyScope.of("onceguard.message", "billing"),
                IdempotencyKey.of("m1"),
                PayloadFingerprint.none());
        queue.send(List.of("m1"), "body");
        consume(message -> {
            Disposition disposition = dedup.handle(message, (fresh, reservation) -> events.add("billed"));
            events.add(describe(message) + " " + disposition);
            if (events.size() == 2) {
                guard.fail(twin.reservation());
            }
            return disposition;
        });
        queue.awaitEmpty();
        assertThat(events).containsExactly("m1 RETRY_LATER", "m1 RETRY_LATER", "billed", "m1 HANDLED");
    }

    @Test
    void aDatabaseOutageIsWaitedOutWithoutUsingUpDeliveries() throws Exception {
        TestDatabase database = closing(Database.MYSQL_9.create());
        Billing direct = closing(Billing.createIn(database));
        TcpProxy proxy = closing(TcpProxy.to(database.address()));
        Billing billing = closing(new Billing(database.urlVia(proxy)));
        assertThat(billing.rows()).isZero();
        MessageProcessor<M> joined = DoomedConsumer.joined(queue, billing, "parent");
        queue.send(List.of("m1"), "body");
        consume(message -> {
            events.add(describe(message));
            if (events.size() == 1) {
                // Just used, so the pool lends it without a check, and the first statement fails at once.
                billing.rows();
                proxy.cut();
            }
            try {
                return joined.process(message);
            } finally {
                proxy.restore();
            }
        });
        queue.awaitEmpty();
        assertThat(events).hasSizeGreaterThan(1).containsOnly("m1");
        assertThat(direct.rows()).isOne();
    }

    @Test
    void anInterruptHandsTheMessageBack() throws Exception {
        queue.send(List.of("m1"), "body");
        consume(message -> {
            events.add(describe(message));
            if (events.size() == 1) {
                Thread.currentThread().interrupt();
                return RETRY_LATER;
            }
            return HANDLED;
        });
        queue.awaitEmpty();
        assertThat(events).containsExactly("m1", "m1 again");
    }

    @Test
    void shutdownDuringAPauseLeavesTheMessageToTheNextConsumer() throws Exception {
        AtomicInteger tries = new AtomicInteger();
        queue.send(List.of("m1"), "body");
        AutoCloseable first = consume(message -> {
            tries.incrementAndGet();
            return RETRY_LATER;
        });
        TestQueue.await("a second try", () -> tries.get() > 1);
        first.close();
        consume(message -> {
            events.add(queue.id(message));
            return HANDLED;
        });
        queue.awaitEmpty();
        assertThat(events).containsExactly("m1");
    }

    /** Takes long, so each broker runs it in one mode. */
    void killOneOfTwoConsumers() throws Exception {
        TestDatabase database = closing(Database.MYSQL_9.create());
        Billing billing = closing(Billing.createIn(database));
        ChildJvm child = closing(ChildJvm.start(DoomedConsumer.class, queue.arguments(database.url())));
        MessageProcessor<M> joined = DoomedConsumer.joined(queue, billing, "parent");
        consume(message -> {
            Disposition disposition = joined.process(message);
            if (queue.redelivered(message)) {
                events.add(queue.id(message) + " " + disposition);
            }
            return disposition;
        });
        child.awaitLine("ready");
        queue.send(Billing.deliveries(), "body");
        String unacknowledged = child.awaitLine("committed ").substring("committed ".length());
        child.kill();
        queue.awaitEmpty();
        billing.assertEachBilledOnceByTwoConsumers();
        assertThat(events).contains(unacknowledged + " DUPLICATE");
    }

    Billing billing() {
        return closing(Billing.createIn(closing(Database.MYSQL_9.create())));
    }

    AutoCloseable consume(MessageProcessor<M> processor) throws Exception {
        return closing(queue.consume(processor, this::noteRejection, PATIENT));
    }

    <T extends AutoCloseable> T closing(T resource) {
        open.push(resource);
        return resource;
    }

    private void noteRejection(M message, Disposition reason) {
        events.add(reason + " " + new String(queue.body(message), UTF_8));
    }

    private String describe(M message) throws Exception {
        return queue.id(message) + (queue.redelivered(message) ? " again" : "");
    }
}
