package dev.onceguard;

import static java.lang.System.Logger.Level.WARNING;

import dev.onceguard.IdempotencyEvent.Kind;
import dev.onceguard.internal.runtime.Log;
import dev.onceguard.store.ClaimResult;
import dev.onceguard.store.Completion;
import dev.onceguard.store.IdempotencyStore;
import dev.onceguard.store.ResultTooLargeException;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;

/** The guard's batch forms: the steps of {@link Call} and {@link Lease}, around one call to the store. */
final class Batches {

    /** Each chunk's leases are being renewed while the next is claimed, so a long batch cannot outlast its own leases. */
    private static final int CHUNK = 500;

    private Batches() {}

    static List<Outcome> begin(IdempotencyStore store, List<Call> calls) {
        if (calls.isEmpty()) {
            return List.of();
        }
        Call.enter(calls);
        try {
            return claimInChunks(store, calls);
        } finally {
            calls.get(0).runtime().leave();
        }
    }

    private static List<Outcome> claimInChunks(IdempotencyStore store, List<Call> calls) {
        // A joined store gets them all at once, to lock them in one order and behind one savepoint.
        int chunk = store.joinsTransaction() ? calls.size() : CHUNK;
        List<Outcome> outcomes = new ArrayList<>(calls.size());
        try {
            for (int from = 0; from < calls.size(); from += chunk) {
                claim(store, calls.subList(from, Math.min(from + chunk, calls.size())), outcomes);
            }
        } catch (Exception e) {
            calls.subList(outcomes.size(), calls.size()).forEach(call -> call.report(Kind.STORE_UNAVAILABLE, 0));
            throw failing(
                    outcomes.stream()
                            .filter(Outcome.Started.class::isInstance)
                            .map(outcome ->
                                    ((Outcome.Started) outcome).reservation().lease())
                            .toList(),
                    StoreCalls.unavailable("Nothing ran, and a retry is safe", e));
        }
        for (int i = 0; i < calls.size(); i++) {
            calls.get(i).report(outcomes.get(i));
        }
        return outcomes;
    }

    private static void claim(IdempotencyStore store, List<Call> calls, List<Outcome> outcomes) {
        calls.forEach(Call::recordPending);
        long sentAt = calls.get(0).runtime().now();
        List<ClaimResult> results =
                store.claimAll(calls.stream().map(Call::claim).toList());
        if (calls.get(0).isHalfSpent(sentAt)) {
            sentAt = calls.get(0).runtime().now();
            results = store.claimAll(calls.stream().map(Call::claim).toList());
        }
        for (int i = 0; i < calls.size(); i++) {
            outcomes.add(calls.get(i).outcomeOf(results.get(i), sentAt));
        }
    }

    /** Returns, for each lease, whether the store now has its value. */
    static List<Boolean> complete(List<Lease> leases, List<byte[]> results) {
        if (leases.isEmpty()) {
            return List.of();
        }
        IdempotencyStore store = storeOf(leases);
        leases.forEach(Lease::requireUnended);
        if (leases.stream().anyMatch(Lease::awaitsCommit)) {
            if (leases.stream().anyMatch(Lease::isLost)) {
                // Its writes must roll back, and take those of the others with them.
                throw failing(leases, new ReservationLostException());
            }
            return IntStream.range(0, leases.size())
                    .mapToObj(i -> leases.get(i).complete(results.get(i)))
                    .toList();
        }
        leases.forEach(Lease::succeed);
        List<Kind> endings;
        try {
            endings = StoreCalls.despiteInterrupt(() -> record(store, leases, results));
        } catch (Throwable e) {
            if (store.joinsTransaction()) {
                throw Lease.undo(leases, Kind.STORE_UNAVAILABLE, Lease.notRecordedInTransaction(e));
            }
            Log.write(WARNING, leases.size() + " operations succeeded, but the store failed to record them", e);
            IntStream.range(0, leases.size()).forEach(i -> leases.get(i).recordLater(results.get(i)));
            return leases.stream().map(lease -> false).toList();
        }
        if (store.joinsTransaction() && endings.contains(Kind.LOST)) {
            throw Lease.undo(leases, Kind.LOST, new ReservationLostException());
        }
        IntStream.range(0, leases.size()).forEach(i -> leases.get(i).end(endings.get(i)));
        return endings.stream().map(ending -> ending == Kind.EXECUTED).toList();
    }

    private static IdempotencyException failing(List<Lease> leases, IdempotencyException reason) {
        try {
            fail(leases);
        } catch (StoreUnavailableException also) {
            reason.addSuppressed(also);
        }
        return reason;
    }

    private static List<Kind> record(IdempotencyStore store, List<Lease> leases, List<byte[]> results) {
        IntStream indexes = IntStream.range(0, leases.size());
        try {
            List<Boolean> accepted = store.completeAll(IntStream.range(0, leases.size())
                    .mapToObj(i -> Completion.of(leases.get(i).owner(), results.get(i)))
                    .toList());
            return indexes.mapToObj(i -> leases.get(i).endingOf(accepted.get(i), results.get(i)))
                    .toList();
        } catch (ResultTooLargeException e) {
            return indexes.mapToObj(i -> leases.get(i).record(store, results.get(i)))
                    .toList();
        }
    }

    static void fail(List<Lease> all) {
        if (all.isEmpty()) {
            return;
        }
        IdempotencyStore store = storeOf(all);
        List<Lease> leases = all.stream().filter(Lease::failIfRunning).toList();
        List<Boolean> failed = null;
        try {
            failed = leases.isEmpty()
                    ? List.of()
                    : StoreCalls.despiteInterrupt(() ->
                            store.failAll(leases.stream().map(Lease::owner).toList()));
        } catch (Exception e) {
            throw Lease.notFailed(store, e);
        } finally {
            for (int i = 0; i < leases.size(); i++) {
                leases.get(i).end(failed == null || failed.get(i) ? Kind.FAILED : Kind.LOST);
            }
        }
        all.forEach(Lease::fail); // Those that were handed over to a transaction.
    }

    private static IdempotencyStore storeOf(List<Lease> leases) {
        IdempotencyStore store = leases.get(0).store();
        if (leases.stream().anyMatch(lease -> lease.store() != store)) {
            throw new IllegalArgumentException("The reservations of one batch must come from one store");
        }
        return store;
    }
}
