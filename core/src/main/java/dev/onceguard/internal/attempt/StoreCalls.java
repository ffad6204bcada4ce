package dev.onceguard.internal.attempt;

import static java.lang.System.Logger.Level.WARNING;

import dev.onceguard.internal.Log;
import dev.onceguard.internal.format.Results;
import dev.onceguard.store.Completion;
import dev.onceguard.store.IdempotencyStore;
import dev.onceguard.store.Ownership;
import dev.onceguard.store.RecordState;
import dev.onceguard.store.ResultTooLargeException;
import dev.onceguard.store.StoredRecord;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** How the protocol calls a store, and what the answers to the writes that end attempts mean. */
public final class StoreCalls {

    public static final String DID_NOT_RUN = "The operation did not run, and a retry with the same key is safe";

    private StoreCalls() {}

    public static <T> T call(String consequence, Supplier<T> call) {
        try {
            return call.get();
        } catch (Exception e) {
            throw Obstacle.storeFailed(consequence, e);
        }
    }

    /** Pools and drivers refuse an interrupted thread, but how an operation ended has to reach the store. */
    static <T> T despiteInterrupt(Supplier<T> call) {
        boolean interrupted = Thread.interrupted();
        try {
            return call.get();
        } finally {
            if (interrupted) {
                Thread.currentThread().interrupt();
            }
        }
    }

    /** A batch of one goes as the single call that it is, which a store may send more cheaply. */
    static <Q, A> List<A> batch(List<Q> requests, Function<Q, A> one, Function<List<Q>, List<A>> many) {
        return requests.size() == 1 ? List.of(one.apply(requests.get(0))) : many.apply(requests);
    }

    /** Sends the results once. Each ends as EXECUTED, RESULT_DROPPED or LOST. It throws what the store throws. */
    static List<Ending> complete(IdempotencyStore store, List<Hold> holds, List<byte[]> results) {
        List<Completion> completions = new ArrayList<>(holds.size());
        for (int i = 0; i < holds.size(); i++) {
            completions.add(Completion.of(holds.get(i).owner(), results.get(i)));
        }
        List<Boolean> accepted;
        try {
            accepted = despiteInterrupt(
                    () -> batch(completions, one -> store.complete(one.owner(), one.result()), store::completeAll));
        } catch (ResultTooLargeException e) {
            return IntStream.range(0, holds.size())
                    .mapToObj(i -> completeIfItFits(store, holds.get(i), results.get(i), holds.size() == 1 ? e : null))
                    .toList();
        }
        List<Ending> endings = new ArrayList<>(holds.size());
        for (int i = 0; i < holds.size(); i++) {
            endings.add(
                    accepted.get(i) ? endingOf(results.get(i)) : holds.get(i).lose());
        }
        return endings;
    }

    private static Ending completeIfItFits(
            IdempotencyStore store, Hold hold, byte[] result, @Nullable ResultTooLargeException known) {
        if (known == null) {
            return complete(store, List.of(hold), List.of(result)).get(0);
        }
        Log.write(WARNING, "The result of " + hold + " is not kept, and retries will get 410. " + known.getMessage());
        return despiteInterrupt(() -> store.complete(hold.owner(), Results.unavailable()))
                ? Ending.RESULT_DROPPED
                : hold.lose();
    }

    static Ending endingOf(byte[] accepted) {
        return Results.isAvailable(accepted) ? Ending.EXECUTED : Ending.RESULT_DROPPED;
    }

    /** Passes over those that another thread has ended meanwhile. */
    static void failRunning(Attempt running, List<Hold> holds, Function<Hold, Ownership> owner, String consequence) {
        List<Hold> failing = new ArrayList<>();
        for (Hold hold : holds) {
            if (hold.move(running, Attempt.Ended.FAILED)) {
                hold.transaction().operationFailed();
                failing.add(hold);
            }
        }
        fail(failing, owner, consequence);
    }

    /** The holds end, whatever the store does. */
    static void fail(List<Hold> holds, Function<Hold, Ownership> owner, String consequence) {
        Map<Hold, Ending> endings = new LinkedHashMap<>();
        holds.forEach(hold -> endings.put(hold, hold.isLost() ? Ending.LOST : Ending.FAILED));
        List<Hold> held = holds.stream()
                .filter(hold -> endings.get(hold) == Ending.FAILED)
                .toList();
        try {
            if (!held.isEmpty()) {
                IdempotencyStore store = held.get(0).store();
                call(
                        consequence,
                        () -> despiteInterrupt(() -> {
                            List<Boolean> failed =
                                    batch(held.stream().map(owner).toList(), store::fail, store::failAll);
                            IntStream.range(0, held.size())
                                    .filter(i -> !failed.get(i))
                                    .mapToObj(held::get)
                                    .forEach(hold -> endings.put(hold, afterRefusedFailure(hold, Ending.EXECUTED)));
                            return true;
                        }));
            }
        } finally {
            endings.forEach(Hold::end);
        }
    }

    /** A store refuses a failure after a takeover, but also after a commit, or when it has sent the failure twice. */
    static Ending afterRefusedFailure(Hold hold, Ending ifCompleted) {
        RecordState found = storedState(hold);
        if (found == null) {
            return hold.lose();
        }
        return found == RecordState.COMPLETED ? ifCompleted : Ending.FAILED;
    }

    /** The record's state, or null if it is no longer under this attempt's token. */
    static @Nullable RecordState storedState(Hold hold) {
        return hold.findIn(hold.store()).map(StoredRecord::state).orElse(null);
    }
}
