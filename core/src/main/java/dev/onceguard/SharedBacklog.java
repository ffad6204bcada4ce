package dev.onceguard;

import static java.lang.System.Logger.Level.WARNING;

import dev.onceguard.internal.Log;
import dev.onceguard.internal.format.Counts;
import dev.onceguard.internal.runtime.Scheduler;
import dev.onceguard.store.IdempotencyStore;
import dev.onceguard.store.IdempotencyStore.Backlog;
import dev.onceguard.store.IdempotencyStore.Stage;
import dev.onceguard.store.Ownership;
import dev.onceguard.store.RecordId;
import java.time.Duration;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * Counts unfinished work once for all nodes. The count of a database is itself a guarded operation there: one node reads every
 * record, and the others replay its answer until that expires. An index would make the count faster, and every claim slower.
 */
final class SharedBacklog {

    /** Another form of {@link Counts} needs another key. */
    private static final IdempotencyKey KEY = IdempotencyKey.of("1");

    private static final IdempotencyScope SCOPE = IdempotencyScope.of("onceguard.backlog");
    private static final PayloadFingerprint PAYLOAD = PayloadFingerprint.of("");
    static final RecordId ID = SCOPE.idOf(KEY);

    private static final Duration SHORTEST_LIFE = Duration.ofSeconds(10);
    private static final Duration LONGEST_WAIT = Duration.ofMinutes(10);

    /** A count stands this many times as long as it took, so a store spends 2% of its time on counts. */
    private static final int LIFE_PER_WORK = 50;

    /** One count that met a stall must not freeze the gauges for an hour. */
    private static final Duration LONGEST_LIFE = Duration.ofMinutes(10);

    /** For the slowest counts, and for a failure, which must not blind the gauges for long after an outage. */
    private static final int LEAST_LIFE_PER_WORK = 4;

    private SharedBacklog() {}

    static Backlog read(IdempotencyStore store, Scheduler scheduler) {
        // Two routes to one table give the same token.
        Map<Long, Backlog> counts = new HashMap<>();
        for (IdempotencyStore database : store.databases()) {
            Counts shared = countsOf(database, scheduler);
            Backlog backlog = shared.backlog();
            if (backlog == null) {
                throw new StoreUnavailableException(
                        "The latest count failed, and the node that made it has logged why", null);
            }
            counts.put(shared.token(), backlog);
        }
        return counts.values().stream()
                .reduce(Backlog::plus)
                .orElseThrow(() -> new StoreUnavailableException("No database has a table that takes writes", null));
    }

    private static Counts countsOf(IdempotencyStore database, Scheduler scheduler) {
        // A guard of its own, which the application's listeners, encryption and transactions do not reach.
        IdempotencyGuard guard = IdempotencyGuard.of(database, scheduler).toBuilder()
                .transactions(new Transactions(List.of()))
                .retention(SHORTEST_LIFE)
                .waitForResult(LONGEST_WAIT)
                .build();
        Outcome outcome = guard.begin(SCOPE, KEY, PAYLOAD);
        if (outcome instanceof Outcome.Replay replay) {
            return Counts.read(replay.value(ResultCodec.bytes()));
        }
        if (!(outcome instanceof Outcome.Started started)) {
            throw new StoreUnavailableException("Another node is still counting", null);
        }
        try (Reservation reservation = started.reservation()) {
            Ownership owner = reservation.hold().claim().owner();
            long began = scheduler.now();
            Backlog backlog = null;
            try {
                backlog = withoutOwnRecord(database.backlog());
            } catch (UnsupportedOperationException e) {
                guard.release(reservation);
                throw e;
            } catch (RuntimeException e) {
                Log.write(WARNING, "The unfinished work could not be counted", e);
            }
            Duration work = Duration.ofNanos(scheduler.now() - began);
            Duration life = Collections.max(List.of(
                    SHORTEST_LIFE,
                    work.multipliedBy(LEAST_LIFE_PER_WORK),
                    backlog == null
                            ? Duration.ZERO
                            : Collections.min(List.of(work.multipliedBy(LIFE_PER_WORK), LONGEST_LIFE))));
            Counts counts = new Counts(owner.token(), backlog);
            // Only the port takes a retention that is known this late. The guard's completion is then a repeat.
            database.complete(
                    Ownership.of(ID, owner.token(), owner.lease(), life),
                    reservation.encode(ResultCodec.bytes(), counts.write()));
            guard.complete(reservation, ResultCodec.bytes(), counts.write());
            return counts;
        }
    }

    private static Backlog withoutOwnRecord(Backlog counted) {
        Backlog others = Backlog.empty();
        for (Stage stage : Stage.values()) {
            long count = counted.count(stage) - (stage == Stage.RUNNING ? 1 : 0);
            others = count > 0 ? others.plus(stage, count, counted.oldest(stage)) : others;
        }
        return others;
    }
}
