package dev.onceguard.message;

import dev.onceguard.IdempotencyGuard;
import dev.onceguard.IdempotencyKey;
import dev.onceguard.IdempotencyScope;
import dev.onceguard.Outcome;
import dev.onceguard.PayloadFingerprint;
import dev.onceguard.Reservation;
import dev.onceguard.ResultCodec;
import dev.onceguard.StoreUnavailableException;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** The reservations for one call of a batch's handler, which may have taken several rounds of claims. */
final class Claims {

    private final IdempotencyGuard guard;
    private final IdempotencyScope scope;

    /** Newest first, which is how they must end: in a transaction, each round's savepoint lies inside the one before. */
    private final Deque<List<Reservation>> rounds = new ArrayDeque<>();

    Claims(IdempotencyGuard guard, IdempotencyScope scope) {
        this.guard = guard;
        this.scope = scope;
    }

    Map<IdempotencyKey, Outcome> begin(Map<IdempotencyKey, PayloadFingerprint> payloads) {
        Map<IdempotencyKey, Outcome> outcomes;
        try {
            outcomes = guard.beginAll(scope, payloads);
        } catch (Throwable e) {
            failAfter(e);
            throw e;
        }
        List<Reservation> started = outcomes.values().stream()
                .filter(Outcome.Started.class::isInstance)
                .map(outcome -> ((Outcome.Started) outcome).reservation())
                .toList();
        if (!started.isEmpty()) {
            rounds.push(started);
        }
        return outcomes;
    }

    @SuppressWarnings("NullAway") // It does not see the nullness of type arguments.
    void complete() {
        while (!rounds.isEmpty()) {
            Map<Reservation, byte @Nullable []> nothing = new LinkedHashMap<>();
            rounds.pop().forEach(reservation -> nothing.put(reservation, null));
            try {
                guard.completeAll(nothing, ResultCodec.bytes());
            } catch (Throwable e) {
                failAfter(e);
                throw e;
            }
        }
    }

    /** Ends every round even if the store fails, since one that stays open is renewed. */
    void fail() {
        StoreUnavailableException outage = null;
        while (!rounds.isEmpty()) {
            try {
                guard.failAll(rounds.pop());
            } catch (StoreUnavailableException e) {
                outage = e;
            }
        }
        if (outage != null) {
            throw outage;
        }
    }

    /** For a caller that goes on to throw {@code reason}. */
    void failAfter(Throwable reason) {
        try {
            fail();
        } catch (StoreUnavailableException also) {
            reason.addSuppressed(also);
        }
    }
}
