package dev.onceguard.message;

import static dev.onceguard.message.Disposition.CONFLICT;
import static dev.onceguard.message.Disposition.DUPLICATE;
import static dev.onceguard.message.Disposition.HANDLED;
import static dev.onceguard.message.Disposition.INVALID;
import static dev.onceguard.message.Disposition.RETRY_LATER;
import static java.util.Objects.requireNonNull;

import dev.onceguard.IdempotencyGuard;
import dev.onceguard.IdempotencyKey;
import dev.onceguard.IdempotencyScope;
import dev.onceguard.Outcome;
import dev.onceguard.PayloadFingerprint;
import dev.onceguard.Reservation;
import dev.onceguard.ResultCodec;
import dev.onceguard.StoreUnavailableException;
import dev.onceguard.message.MessageDeduplicator.BatchHandler;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.BiPredicate;
import org.jspecify.annotations.Nullable;

/** One call of {@code handleAll}: its messages, and what has become of each so far. */
final class Batch<M> {

    private final class Entry {
        final M message;
        final @Nullable Object lane;

        /** The first entry with this key and payload, which alone is claimed. */
        Entry first = this;

        @Nullable
        Identity identity;

        @Nullable
        Disposition disposition;

        @Nullable
        Reservation reservation;

        Entry(M message, @Nullable Object lane) {
            this.message = message;
            this.lane = lane;
        }
    }

    private final IdempotencyGuard guard;
    private final IdempotencyScope scope;
    private final List<Entry> entries = new ArrayList<>();
    private final Map<IdempotencyKey, Entry> firstByKey = new HashMap<>();
    private boolean ordered;

    Batch(IdempotencyGuard guard, IdempotencyScope scope) {
        this.guard = guard;
        this.scope = scope;
    }

    void add(M message, @Nullable Identity identity, @Nullable Object lane) {
        Entry entry = new Entry(message, lane);
        entries.add(entry);
        ordered |= lane != null;
        entry.identity = identity;
        Entry first = identity == null ? null : firstByKey.putIfAbsent(identity.key(), entry);
        if (identity == null) {
            entry.disposition = INVALID;
        } else if (first != null && identity.equals(first.identity)) {
            entry.first = first;
        } else if (first != null) {
            entry.disposition = CONFLICT;
        }
    }

    <X extends Exception> List<Disposition> handle(BatchHandler<M, X> handler) throws X {
        List<Entry> fresh = claim(entries);
        try {
            run(handler, fresh);
        } catch (Throwable e) {
            try {
                guard.failAll(reservationsOf(fresh));
            } catch (StoreUnavailableException also) {
                e.addSuppressed(also);
            }
            throw e;
        }
        complete(fresh);
        return dispositions();
    }

    List<Disposition> handleIsolating(BatchHandler<M, ?> handler, BiPredicate<? super M, ? super Exception> isPoison) {
        isolate(entries, handler, isPoison);
        return dispositions();
    }

    /** Halves a batch that fails until the culprit stands alone. Each try has claims, and so a savepoint, of its own. */
    private void isolate(
            List<Entry> part, BatchHandler<M, ?> handler, BiPredicate<? super M, ? super Exception> isPoison) {
        List<Entry> fresh = claim(part);
        try {
            run(handler, fresh);
        } catch (Throwable e) {
            try {
                guard.failAll(reservationsOf(fresh));
            } catch (StoreUnavailableException notUndone) {
                notUndone.addSuppressed(e);
                throw notUndone;
            }
            if (e instanceof Error error) {
                throw error;
            } else if (e instanceof InterruptedException) {
                Thread.currentThread().interrupt();
            } else if (fresh.size() == 1) {
                fresh.get(0).disposition = isPoison.test(fresh.get(0).message, (Exception) e) ? INVALID : RETRY_LATER;
            } else {
                isolate(fresh.subList(0, fresh.size() / 2), handler, isPoison);
                if (!Thread.currentThread().isInterrupted()) {
                    isolate(fresh.subList(fresh.size() / 2, fresh.size()), handler, isPoison);
                }
            }
            return;
        }
        complete(fresh);
    }

    /** Claims the entries that are still open, and returns those that are this consumer's to handle. */
    private List<Entry> claim(List<Entry> part) {
        holdBack();
        List<Entry> open = part.stream()
                .filter(entry -> entry.first == entry && entry.disposition == null)
                .toList();
        if (open.isEmpty()) {
            return List.of();
        }
        Map<IdempotencyKey, PayloadFingerprint> payloads = new LinkedHashMap<>();
        open.forEach(entry -> payloads.put(requireNonNull(entry.identity).key(), entry.identity.fingerprint()));
        List<Entry> fresh = new ArrayList<>();
        guard.beginAll(scope, payloads).forEach((key, outcome) -> {
            Entry entry = requireNonNull(firstByKey.get(key));
            if (outcome instanceof Outcome.Started started) {
                entry.reservation = started.reservation();
                fresh.add(entry);
            } else {
                entry.disposition = outcome instanceof Outcome.Replay
                        ? DUPLICATE
                        : outcome instanceof Outcome.Mismatch ? CONFLICT : RETRY_LATER;
            }
        });
        holdBack();
        if (fresh.stream().allMatch(entry -> entry.disposition == null)) {
            return fresh;
        }
        // All are given back, not just those that must wait: in a transaction, claims made together fail together.
        guard.failAll(reservationsOf(fresh));
        return claim(fresh);
    }

    /** Defers every open entry that stands behind a deferred one in its lane. */
    private void holdBack() {
        if (!ordered) {
            return;
        }
        Set<Object> blocked = new HashSet<>();
        for (Entry entry : entries) {
            if (entry.first == entry && entry.disposition == null && blocked.contains(entry.lane)) {
                entry.disposition = RETRY_LATER;
            }
            if (entry.first.disposition == RETRY_LATER && entry.lane != null) {
                blocked.add(entry.lane);
            }
        }
    }

    private <X extends Exception> void run(BatchHandler<M, X> handler, List<Entry> fresh) throws X {
        if (!fresh.isEmpty()) {
            handler.handle(fresh.stream().map(entry -> entry.message).toList());
        }
    }

    @SuppressWarnings("NullAway") // It does not see the nullness of type arguments.
    private void complete(List<Entry> fresh) {
        Map<Reservation, byte @Nullable []> nothing = new LinkedHashMap<>();
        reservationsOf(fresh).forEach(reservation -> nothing.put(reservation, null));
        guard.completeAll(nothing, ResultCodec.bytes());
        fresh.forEach(entry -> entry.disposition = entry.reservation.lost() ? RETRY_LATER : HANDLED);
    }

    private List<Reservation> reservationsOf(List<Entry> fresh) {
        return fresh.stream().map(entry -> requireNonNull(entry.reservation)).toList();
    }

    /** An entry is still open only if an interrupt ended the work. */
    private List<Disposition> dispositions() {
        return entries.stream()
                .map(entry -> {
                    Disposition first = entry.first.disposition;
                    return first == null ? RETRY_LATER : first == HANDLED && entry.first != entry ? DUPLICATE : first;
                })
                .toList();
    }
}
