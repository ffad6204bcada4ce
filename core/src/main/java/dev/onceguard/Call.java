package dev.onceguard;

import static java.lang.System.Logger.Level.WARNING;
import static java.util.Objects.requireNonNull;

import dev.onceguard.IdempotencyEvent.Kind;
import dev.onceguard.internal.runtime.GuardRuntime;
import dev.onceguard.internal.runtime.Log;
import dev.onceguard.store.Claim;
import dev.onceguard.store.ClaimResult;
import dev.onceguard.store.IdempotencyStore;
import dev.onceguard.store.Ownership;
import java.security.SecureRandom;
import java.util.List;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** One guarded call, from its claim until it either holds a {@link Lease} or has an answer. */
final class Call {

    private static final long TOKEN_SALT = new SecureRandom().nextLong();

    private static final long SHORTEST_PAUSE = TimeUnit.MILLISECONDS.toNanos(5);
    private static final long LONGEST_PAUSE = TimeUnit.MILLISECONDS.toNanos(250);

    private final Surroundings surroundings;
    private final IdempotencyStore store;
    private final Settings settings;
    private final GuardRuntime runtime;
    private final IdempotencyScope scope;
    private volatile PayloadFingerprint fingerprint;
    private volatile Claim claim;
    private final long calledAt;

    Call(
            Surroundings surroundings,
            Settings settings,
            GuardRuntime runtime,
            IdempotencyScope scope,
            IdempotencyKey key,
            PayloadFingerprint fingerprint,
            long calledAt,
            long token) {
        this.calledAt = calledAt;
        this.surroundings = surroundings;
        this.store = surroundings.store();
        this.settings = settings;
        this.runtime = runtime;
        this.scope = requireNonNull(scope, "scope");
        Ownership owner =
                Ownership.of(scope.idOf(requireNonNull(key, "key")), token, settings.lease(), settings.retention());
        this.fingerprint = requireNonNull(fingerprint, "fingerprint");
        this.claim = Claim.of(owner, scope.stored(), key.utf8(), fingerprint.digest());
    }

    /**
     * Two callers that drew the same token for one key would both own it. The salt tells JVMs apart, whose generators are seeded from the clock,
     * and the time tells apart the copies of one JVM that were restored from a snapshot.
     */
    static long newToken(long nanoTime) {
        return TOKEN_SALT ^ ThreadLocalRandom.current().nextLong() ^ (nanoTime * 0x9E3779B97F4A7C15L);
    }

    /** Claims the key, and asks again while it is in progress and the caller is willing to wait. */
    Outcome claimAndWait() {
        for (long now = calledAt; ; now = runtime.now()) {
            Outcome outcome = claimOnce(now);
            long pause = pauseAfter(outcome);
            if (pause <= 0) {
                return outcome;
            }
            try {
                runtime.scheduler().sleep(pause);
            } catch (InterruptedException e) {
                Thread.currentThread().interrupt();
                return outcome;
            }
        }
    }

    Outcome claimOnce(long now) {
        enter(List.of(this));
        try {
            return sendClaim(now);
        } finally {
            runtime.leave();
        }
    }

    /** Lets a shutdown know of these calls' claims, until the runtime is told to {@code leave()}. */
    static void enter(List<Call> calls) {
        String refusal = calls.get(0).runtime.tryEnter();
        if (refusal != null) {
            calls.forEach(call -> call.report(Kind.STORE_UNAVAILABLE, 0));
            throw new StoreUnavailableException(
                    "The operation did not run, and a retry with the same key is safe. " + refusal, null);
        }
    }

    private Outcome sendClaim(long now) {
        ClaimResult result;
        long sentAt = now;
        try {
            recordPending();
            result = store.claim(claim);
            if (result.kind() == ClaimResult.Kind.STARTED && isHalfSpent(sentAt)) {
                // A claim that waited for a lock can be granted a lease that is already over. A repeat starts it
                // afresh.
                sentAt = runtime.now();
                result = store.claim(claim);
            }
        } catch (Exception e) {
            report(Kind.STORE_UNAVAILABLE, 0);
            throw StoreCalls.unavailable("The operation did not run, and a retry with the same key is safe", e);
        }
        return outcomeOf(result, sentAt);
    }

    void recordPending() {
        runtime.pending().recordBefore(store, claim.id());
    }

    Outcome outcomeOf(ClaimResult result, long sentAt) {
        return switch (result.kind()) {
            case STARTED -> start(result, sentAt);
            case REPLAY -> Outcome.Replay.of(result.result());
            case IN_PROGRESS -> {
                byte[] own = surroundings.uncommittedResult(claim.id());
                yield own != null ? Outcome.Replay.of(own) : new Outcome.InProgress(result.leaseLeft(), result.age());
            }
            case MISMATCH -> claimAsFormerly();
        };
    }

    /** An attempt on an old record goes on under its fingerprint, and so keeps its downstream keys. */
    private Outcome claimAsFormerly() {
        PayloadFingerprint former = fingerprint.former();
        if (former.equals(fingerprint)) {
            return new Outcome.Mismatch();
        }
        fingerprint = former;
        claim = Claim.of(claim.owner(), claim.scope(), claim.key(), former.digest());
        return sendClaim(runtime.now());
    }

    private Outcome start(ClaimResult started, long sentAt) {
        Steps steps = Steps.inherit(started.result());
        String committed = steps == null ? null : steps.committedTransaction().orElse(null);
        if (steps != null && committed == null) {
            return new Outcome.Started(new Reservation(Lease.start(this, started.attempt(), sentAt), steps));
        }
        // Running again could repeat what an earlier attempt did.
        try {
            // In a transaction that would also undo the other claims of a batch, so there the lease runs out instead.
            if (!store.joinsTransaction()) {
                store.fail(claim.owner());
            }
        } catch (RuntimeException e) {
            Log.write(WARNING, "Record " + claim.id() + " stays taken until its lease ends", e);
        }
        return Outcome.Replay.unfinished(
                committed != null
                        ? CommitMarks.refusal(claim.id(), committed)
                        : ResultUnavailableException.unfinished("its steps were erased or cannot be read", null));
    }

    boolean isHalfSpent(long sentAt) {
        return runtime.now() - sentAt > settings.lease().toNanos() / 2 && !store.joinsTransaction();
    }

    /** The nanoseconds to wait before asking again, or at most 0 if the outcome stands. Pauses grow with the wait. */
    long pauseAfter(Outcome outcome) {
        if (!(outcome instanceof Outcome.InProgress)) {
            return 0;
        }
        long waited = runtime.now() - calledAt;
        long pause = Math.min(Math.max(waited / 4, SHORTEST_PAUSE), LONGEST_PAUSE);
        return Math.min(pause, settings.waitForResult().toNanos() - waited);
    }

    /** Turns any outcome but Started into the answer of {@code run}. */
    <T extends @Nullable Object> Run<T> answer(Outcome outcome, ResultCodec<T> codec) {
        if (outcome instanceof Outcome.Replay replay) {
            T value;
            try {
                value = replay.value(codec);
            } catch (ResultUnavailableException e) {
                report(Kind.RESULT_UNAVAILABLE, 0);
                throw e;
            }
            report(Kind.REPLAYED, 0);
            return Run.replay(value);
        }
        report(outcome);
        throw outcome instanceof Outcome.InProgress busy
                ? new OperationInProgressException(busy.retryAfter(), busy.age())
                : new PayloadMismatchException();
    }

    /** Reports an outcome that ends the call. A started call is reported when its lease ends. */
    void report(Outcome outcome) {
        if (outcome instanceof Outcome.Replay replay) {
            report(replay.isAvailable() ? Kind.REPLAYED : Kind.RESULT_UNAVAILABLE, 0);
        } else if (outcome instanceof Outcome.InProgress) {
            report(Kind.IN_PROGRESS, 0);
        } else if (outcome instanceof Outcome.Mismatch) {
            report(Kind.MISMATCH, 0);
        }
    }

    void report(Kind kind, int attempt) {
        settings.report(kind, scope, attempt, runtime.now() - calledAt);
    }

    Surroundings surroundings() {
        return surroundings;
    }

    IdempotencyStore store() {
        return store;
    }

    Settings settings() {
        return settings;
    }

    GuardRuntime runtime() {
        return runtime;
    }

    Claim claim() {
        return claim;
    }
}
