package dev.onceguard.jdbc;

import static dev.onceguard.jdbc.Fixture.SCOPE;
import static dev.onceguard.jdbc.Fixture.begin;
import static dev.onceguard.jdbc.Fixture.bringNewKeys;
import static dev.onceguard.jdbc.Fixture.run;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.params.provider.EnumSource.Mode.MATCH_ANY;

import com.zaxxer.hikari.HikariDataSource;
import dev.onceguard.IdempotencyGuard;
import dev.onceguard.IdempotencyKey;
import dev.onceguard.Outcome;
import dev.onceguard.PayloadFingerprint;
import dev.onceguard.Reservation;
import dev.onceguard.ResultCodec;
import dev.onceguard.Run;
import dev.onceguard.StoreUnavailableException;
import dev.onceguard.jdbc.internal.Sql;
import dev.onceguard.jdbc.internal.record.RecordTable;
import dev.onceguard.store.Claim;
import dev.onceguard.store.ClaimResult;
import dev.onceguard.store.Completion;
import dev.onceguard.store.IdempotencyStore.Expiries;
import dev.onceguard.store.IdempotencyStore.Renewal;
import dev.onceguard.store.Ownership;
import dev.onceguard.store.RecordId;
import dev.onceguard.store.RecordState;
import dev.onceguard.testservers.Database;
import dev.onceguard.testservers.Threads;
import java.sql.Connection;
import java.time.Duration;
import java.time.Instant;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.Callable;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

@ParameterizedClass
@EnumSource(value = Database.class, mode = MATCH_ANY, names = "MYSQL_9|MARIADB|POSTGRES|H2")
class MergingTest extends OrdersTest {

    private static final int THREADS = 32;
    private static final int EACH = 10;
    private static final int CALLS = THREADS * EACH;

    private SlowSource slow;
    private IdempotencyGuard node;

    @BeforeEach
    void connect() {
        slow = new SlowSource(pool(10));
        node = IdempotencyGuard.of(slow.store().mergeCalls(true).build());
    }

    @Test
    void callersShareCommitsAndReadsAndEachGetsItsOwnAnswer() throws Exception {
        node = IdempotencyGuard.of(slow.store()
                .mergeCalls(true)
                .shortestStall(Duration.ofMinutes(1))
                .build());

        eachKey("k", key -> assertFirstRun(run(node, key, key)));
        // H2 claims one row at a time.
        assertThat(slow.writes).hasValueLessThan(CALLS / 2 + (server == Database.H2 ? CALLS : 0));

        run(node, "k0.0", "again"); // It ends the row of new keys.
        slow.writes.set(0);
        slow.reads.set(0);
        eachKey("k", key -> assertThat(run(node, key, "again").value()).isEqualTo(key));
        assertThat(slow.reads).hasValueLessThan(CALLS / 4);
        assertThat(slow.writes).hasValue(0);
    }

    @Test
    void withoutMergingEachCallerCommitsTwice() throws Exception {
        IdempotencyGuard apart =
                IdempotencyGuard.of(slow.store().mergeCalls(false).build());

        eachKey("k", key -> assertFirstRun(run(apart, key, key)));

        assertThat(slow.writes).hasValue(2 * CALLS);
    }

    @Test
    void stepsGoAlone() throws Exception {
        eachKey("k", key -> {
            try (Reservation reservation = ((Outcome.Started) begin(node, key)).reservation()) {
                reservation.step("charge", ResultCodec.string(), downstreamKey -> key);
            }
        });

        eachKey(
                "k",
                key -> assertThat(guarded(
                                        guard,
                                        key,
                                        r -> r.step("charge", ResultCodec.string(), downstreamKey -> "again"))
                                .value())
                        .isEqualTo(key));
        assertThat(slow.writes).as("with a step and a failure for each").hasValueGreaterThan(2 * CALLS);
    }

    @Test
    void largeResultsAreWrittenAndReadAlone() throws Exception {
        String large = "x".repeat(33_000);

        Threads.race(THREADS, thread -> run(node, "k" + thread, large + thread));
        assertThat(slow.writes).hasValueGreaterThan(THREADS);

        slow.reads.set(0);
        Threads.race(
                THREADS,
                thread -> assertThat(run(node, "k" + thread, "again").value()).isEqualTo(large + thread));
        assertThat(slow.reads).hasValueGreaterThan(THREADS);
    }

    /** After a run of new keys the store writes without reading first, which must change no outcome. */
    @Test
    void knownKeysAmongNewOnesKeepTheirOutcomes() throws Exception {
        run(guard, "done", "first");
        run(guard, "changed", "first");
        guard.fail(((Outcome.Started) begin(guard, "failed")).reservation());
        try (Reservation running = ((Outcome.Started) begin(guard, "running")).reservation();
                Traffic traffic = new Traffic()) {
            traffic.awaitRuns(CALLS);
            assertThat(run(node, "done", "second").value()).isEqualTo("first");
            traffic.awaitRuns(CALLS);
            assertThat(node.begin(SCOPE, IdempotencyKey.of("changed"), PayloadFingerprint.none()))
                    .isInstanceOf(Outcome.Mismatch.class);
            traffic.awaitRuns(CALLS);
            assertThat(begin(node, "running")).isInstanceOf(Outcome.InProgress.class);
            traffic.awaitRuns(CALLS);
            assertThat(guarded(node, "failed", r -> "attempt " + r.attempt()).value())
                    .isEqualTo("attempt 2");
        }
    }

    @Test
    void loneKnownKeysAmongNewOnesKeepTheirOutcomesEvenIfTheirRowsAreLocked() throws Exception {
        run(guard, "done", "first");
        guard.fail(((Outcome.Started) begin(guard, "failed")).reservation());
        HikariDataSource impatient = database.pool(config -> {
            config.setMaximumPoolSize(1);
            if (isInnoDb()) {
                config.setConnectionInitSql("SET innodb_lock_wait_timeout = 1");
            }
        });
        node = IdempotencyGuard.of(JdbcIdempotencyStore.create(impatient));
        try (Reservation running = ((Outcome.Started) begin(guard, "running")).reservation();
                Connection tx = transaction()) {
            Sql.of("UPDATE onceguard_records SET attempt = 1 WHERE id = ?", idOf("done"))
                    .update(tx);

            bringNewKeys(node, "a");
            assertThat(run(node, "done", "second").value()).isEqualTo("first");
            bringNewKeys(node, "b");
            assertThat(begin(node, "running")).isInstanceOf(Outcome.InProgress.class);
            bringNewKeys(node, "c");
            assertThat(node.begin(SCOPE, IdempotencyKey.of("failed"), PayloadFingerprint.none()))
                    .isInstanceOf(Outcome.Mismatch.class);
            bringNewKeys(node, "d");
            assertThat(guarded(node, "failed", r -> "attempt " + r.attempt()).value())
                    .isEqualTo("attempt 2");
        }
    }

    @Test
    void aClaimThatGotNoAnswerInTimeReplaysALockedRow() throws Exception {
        store.claim(claimOf(1));
        store.complete(claimOf(1).owner(), new byte[] {1});
        try (Connection tx = transaction()) {
            Sql.of("UPDATE onceguard_records SET attempt = 1").update(tx);

            ClaimResult answer = store.withRecords(records -> records.claiming().claimBriefly(claimOf(1)));

            assertThat(answer.kind()).isEqualTo(ClaimResult.Kind.REPLAY);
        }
    }

    @Test
    void lockedRowsHoldUpOnlyTheirOwnCallers() throws Exception {
        run(guard, "done", "first");
        // Several, since the first completion may find no company.
        List<String> owned = List.of("owned0", "owned1", "owned2", "owned3");
        List<Reservation> owners = owned.stream()
                .map(key -> ((Outcome.Started) begin(node, key)).reservation())
                .toList();
        try (Traffic traffic = new Traffic();
                Connection tx = transaction()) {
            order(tx, "held", "first");
            for (String key : owned) {
                lock(tx, key);
            }
            lock(tx, "done");

            traffic.awaitRuns(CALLS);
            assertThat(run(node, "done", "second").value()).isEqualTo("first");
            Future<Outcome> duplicate = Threads.start(() -> begin(node, "held"));
            Future<?> completions = Threads.start(
                    () -> Threads.race(owners.size(), i -> node.complete(owners.get(i), ResultCodec.string(), "late")));
            awaitWaitingOrDone(Collections.nCopies(owned.size(), completions));
            traffic.awaitRuns(CALLS);
            tx.commit();

            assertThat(duplicate.get()).isInstanceOfAny(Outcome.Replay.class, Outcome.InProgress.class);
            completions.get();
        }
        await(() -> owned.stream().allMatch(key -> recordOf(key).state() == RecordState.COMPLETED));
        assertThat(slow.cancelled).as("a cancel may reach another server").hasValue(0);
    }

    @Test
    void theServerEndsASharedClaimsWaitAndTheSessionKeepsItsOwnTimeout() throws Exception {
        HikariDataSource one = pool(1);
        String timeout = isInnoDb()
                ? "SELECT @@innodb_lock_wait_timeout"
                : server == Database.H2 ? "SELECT LOCK_TIMEOUT()" : "SHOW lock_timeout";
        JdbcIdempotencyStore sharing = JdbcIdempotencyStore.create(one);
        Callable<List<String>> setting =
                () -> sharing.run((c, dialect) -> Sql.of(timeout).query(c, row -> row.getString(1)));
        List<String> before = setting.call();
        try (Connection tx = transaction()) {
            store.joining(tx).claim(claimOf(2));

            assertThatThrownBy(() -> sharing.withRecords(
                            records -> records.claiming().claimTogether(List.of(claimOf(1), claimOf(2)))))
                    .hasMessageContaining("gave up waiting");

            assertThat(store.claim(claimOf(1)).kind()).isEqualTo(ClaimResult.Kind.STARTED);
        }
        assertThat(setting.call()).isEqualTo(before);
    }

    @Test
    void aSharedCompletionPassesOverALockedRow() throws Exception {
        List<Claim> claims = List.of(claimOf(1), claimOf(2), claimOf(3));
        store.claimAll(claims);
        try (Connection tx = transaction()) {
            store.joining(tx).renew(claims.get(1).owner(), null);

            List<Optional<Boolean>> answers = store.withRecords(records -> records.completeTogether(claims.stream()
                    .map(claim -> Completion.of(claim.owner(), claim.key()))
                    .toList()));

            assertThat(answers).containsExactly(Optional.of(true), Optional.empty(), Optional.of(true));
        }
        assertThat(store.find(claims.get(2).id()).orElseThrow().result())
                .isEqualTo(claims.get(2).key());
    }

    @Test
    void aSharedClaimThatComesLateDoesNotTakeTheKeysOfThoseWhoLeftIt() throws Exception {
        int callers = 8;
        int stalled = 2; // The first may have gone alone.
        CountDownLatch resume = new CountDownLatch(1);
        AtomicInteger writes = new AtomicInteger();
        slow.beforeWrite = () -> writes.incrementAndGet() <= stalled && resume.await(1, TimeUnit.MINUTES);
        CountDownLatch othersFailed = new CountDownLatch(callers - stalled);

        Future<?> all = Threads.start(() -> Threads.race(callers, thread -> {
            node.fail(((Outcome.Started) begin(node, "k" + thread)).reservation());
            othersFailed.countDown();
            return null;
        }));
        othersFailed.await();
        resume.countDown();
        all.get();

        for (int i = 0; i < callers; i++) {
            assertThat(guarded(node, "k" + i, r -> "attempt " + r.attempt()).value())
                    .isEqualTo("attempt 2");
        }
    }

    @Test
    void aSharedClaimChangesNoRowAndIsNotAnsweredWithAnOlderLease() throws Exception {
        Claim repeated = claimOf(1);
        store.claim(repeated);
        database.execute("UPDATE onceguard_records SET lease_ends_at = lease_ends_at - 1800000000");
        Instant leaseEnd = store.find(repeated.id()).orElseThrow().leaseEndsAt();

        List<Optional<ClaimResult>> answers =
                store.run((connection, dialect) -> new RecordTable(connection, dialect, false, new Expiries())
                        .claiming()
                        .claimTogether(List.of(repeated, claimOf(2))));

        assertThat(answers.get(0)).isEmpty();
        assertThat(answers.get(1)).map(ClaimResult::kind).hasValue(ClaimResult.Kind.STARTED);
        assertThat(store.find(repeated.id()).orElseThrow().leaseEndsAt()).isEqualTo(leaseEnd);
    }

    /** A statement that waited would keep the other rows locked, for as long as its process is paused. */
    @ParameterizedTest
    @ValueSource(ints = {1, 3})
    void aRenewalSkipsARowThatIsLockedJustBeforeItsWrite(int leases) throws Exception {
        List<Claim> claims =
                IntStream.range(0, leases).mapToObj(MergingTest::claimOf).toList();
        JdbcIdempotencyStore renewing = slow.store().build();
        renewing.claimAll(claims);
        database.execute("UPDATE onceguard_records SET lease_ends_at = lease_ends_at - 1800000000");
        try (Connection tx = transaction()) {
            slow.beforeWrite = () -> Sql.of(
                            "SELECT attempt FROM onceguard_records WHERE id = ? FOR UPDATE",
                            claims.get(0).id().bytes())
                    .queryLong(tx);

            assertThat(renewing.renewAll(claims.stream().map(Claim::owner).toList()))
                    .isEqualTo(List.of(Renewal.SKIPPED, Renewal.RENEWED, Renewal.RENEWED)
                            .subList(0, leases));
        }
    }

    @Test
    void largeResultsInterruptsAndRefusedRowsHarmNoOtherCaller() throws Exception {
        database.execute(
                "ALTER TABLE onceguard_records ADD CONSTRAINT no_seven CHECK (OCTET_LENGTH(idempotency_key) <> 70)");
        String large = "x".repeat(500_000);
        try (Traffic traffic = new Traffic()) {
            for (int i = 0; i < 3; i++) {
                traffic.awaitRuns(THREADS);
                assertFirstRun(run(node, "large" + i, large));
                assertThatThrownBy(() -> run(node, "7".repeat(70), "refused"))
                        .isInstanceOf(StoreUnavailableException.class);
                assertFirstRun(guarded(node, "interrupted" + i, reservation -> {
                    Thread.currentThread().interrupt();
                    return "done";
                }));
                assertThat(Thread.interrupted()).isTrue();
            }
        }
        assertThat(run(node, "large0", "again").value()).isEqualTo(large);
    }

    private static Claim claimOf(int number) {
        byte[] bytes = new byte[32];
        bytes[0] = (byte) number;
        return Claim.of(
                Ownership.of(RecordId.of(bytes), number, Duration.ofHours(1), Duration.ofHours(1)),
                bytes,
                bytes,
                bytes);
    }

    private static void assertFirstRun(Run<String> run) {
        assertThat(run.replayed()).isFalse();
        assertThat(run.recorded()).isTrue();
    }

    private static void eachKey(String prefix, Consumer<String> call) throws Exception {
        Threads.race(THREADS, thread -> {
            for (int i = 0; i < EACH; i++) {
                call.accept(prefix + thread + "." + i);
            }
            return null;
        });
    }

    /** First runs of new keys on many threads. Closing it throws if any of them went wrong. */
    private final class Traffic implements AutoCloseable {
        private final AtomicInteger runs = new AtomicInteger();
        private final AtomicBoolean open = new AtomicBoolean(true);
        private final Future<?> callers = Threads.start(() -> Threads.race(THREADS, thread -> {
            for (int i = 0; open.get(); i++) {
                assertFirstRun(
                        guarded(node, "new" + thread + "." + i, reservation -> "attempt " + reservation.attempt()));
                runs.incrementAndGet();
            }
            return null;
        }));

        void awaitRuns(int more) throws Exception {
            int goal = runs.get() + more;
            await(() -> runs.get() >= goal || callers.isDone());
        }

        @Override
        public void close() throws Exception {
            open.set(false);
            callers.get();
        }
    }
}
