package dev.onceguard;

import static java.util.Objects.requireNonNull;

import dev.onceguard.internal.RunningOperation;
import dev.onceguard.internal.attempt.Ending;
import dev.onceguard.internal.attempt.Hold;
import dev.onceguard.internal.concurrent.EventLoops;
import dev.onceguard.internal.format.Bytes;
import dev.onceguard.internal.format.Names;
import dev.onceguard.internal.format.Results;
import dev.onceguard.internal.format.StoredSteps;
import dev.onceguard.internal.runtime.LargeResults;
import dev.onceguard.store.IdempotencyStore;
import dev.onceguard.store.RecordId;
import java.security.MessageDigest;
import java.util.HexFormat;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Function;
import java.util.function.IntFunction;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** The right to run one attempt of an operation. The guard renews it until it ends. Thread-safe. */
public final class Reservation implements AutoCloseable {

    private static final int DOWNSTREAM_KEY_BYTES = 16;

    private record InStep(
            Reservation reservation, String name, @Nullable InStep outer) {}

    private static final ThreadLocal<@Nullable InStep> IN_STEP = new ThreadLocal<>();

    private final Hold hold;
    private final CallerTransaction transaction;
    private final Settings settings;
    private final Reports reports;
    private final StepUses uses = new StepUses();
    private volatile boolean insideRun;
    private volatile @Nullable ResultCodec<?> codecOfReplays;

    Reservation(Hold hold, CallerTransaction transaction, Settings settings, Reports reports) {
        this.hold = hold;
        this.transaction = transaction;
        this.settings = settings;
        this.reports = reports;
    }

    /** Which attempt this is, counted from 1. Above 1, an earlier attempt may have left effects behind. */
    public int attempt() {
        return hold.number();
    }

    /**
     * Whether the key may no longer be this attempt's: the store has said so, or a whole lease has passed without a renewal.
     * A long operation can check it to stop early. In the second case it turns false again if a renewal gets through.
     */
    public boolean lost() {
        return hold.mayBeLost();
    }

    /**
     * Returns an idempotency key for a call to another service: 32 lower-case hex digits that are the same in every
     * attempt, and differ for every scope, key, payload and name.
     *
     * @param name tells this call from the operation's others, such as {@code "charge"}
     * @throws IllegalArgumentException if the name would not do as a {@linkplain IdempotencyKey#of key}
     */
    public String downstreamKey(String name) {
        return downstreamKey(hold.claim().id(), hold.claim().fingerprint(), name);
    }

    static String downstreamKey(RecordId id, byte[] fingerprint, String name) {
        MessageDigest digest = Bytes.sha256();
        digest.update(id.bytes());
        digest.update(fingerprint);
        digest.update(Bytes.utf8(Names.check("The name", name, IllegalArgumentException::new)));
        return HexFormat.of().formatHex(digest.digest(), 0, DOWNSTREAM_KEY_BYTES);
    }

    /**
     * Runs a step and stores its result before returning it, or returns the result that an earlier attempt stored. A
     * crash between the two runs the step again, so pass its key on to the service that it calls.
     *
     * <p>If the guard {@linkplain TransactionSupport#watchStep sees} the step write in a transaction that is open around it, the
     * result is stored when that commits, and a rollback runs the step again.
     *
     * <p>An operation has at most 1,000 steps, and their results together count towards {@code maxResultBytes}. One
     * that is not kept still reaches this attempt.
     *
     * @param name identifies the step, and its {@link #downstreamKey}. An attempt uses each name once, so give the steps
     *     of a loop their items' ids. It may use one again after a step has failed, or the transaction around it.
     * @throws X what the step throws. Nothing is stored for it.
     * @throws ReservationLostException if another owner has taken over
     * @throws ResultUnavailableException if the step ran before and its result cannot be returned
     * @throws StoreUnavailableException if the step ran and the store failed
     * @throws IllegalStateException if the reservation has ended, is in a joined transaction, or has used this name
     */
    public <T extends @Nullable Object, X extends Exception> T step(String name, ResultCodec<T> codec, Step<T, X> step)
            throws X {
        return step(name, codec, step, true);
    }

    <T extends @Nullable Object, X extends Exception> T step(
            String name, ResultCodec<T> codec, Step<T, X> step, boolean watched) throws X {
        Obstacles.requireOwnTransactions(hold.store(), "step()");
        return runStep(hold.store(), name, codec, step, watched);
    }

    /**
     * Like {@link #step}, for one that writes in the caller's transaction. Its result commits with those writes or not at all, so
     * they happen exactly once. Put all of the transaction's writes inside it, since a later attempt repeats the others, or is refused for them
     * under the Spring starter. End the transaction before the next {@code step}.
     *
     * @param joined the store that granted this reservation, joined to the transaction
     * @throws X what the step throws. Nothing is stored for it, so roll the transaction back.
     * @throws ReservationLostException if another owner has taken over. The transaction's writes are then rolled back.
     * @throws ResultUnavailableException if the step ran before and its result cannot be returned
     * @throws StoreUnavailableException if the store failed. The transaction's writes are then rolled back.
     * @throws IllegalArgumentException if the store has not joined a transaction
     * @throws IllegalStateException if the reservation has ended, is itself in a joined transaction, or has used this name, or
     *     if another transaction that the guard can see still holds its record
     */
    public <T extends @Nullable Object, X extends Exception> T stepIn(
            IdempotencyStore joined, String name, ResultCodec<T> codec, Step<T, X> step) throws X {
        requireJoinedToOwnLease(joined, "stepIn()");
        AtomicBoolean ran = new AtomicBoolean();
        Step<T, X> noted = downstreamKey -> {
            ran.set(true);
            return step.run(downstreamKey);
        };
        T value = runStep(hold.linkTo(joined), name, codec, noted, false);
        if (ran.get()) {
            hold.steps().lockedByCurrentTransaction(joined);
        } else {
            hold.steps().skippedByCurrentTransaction(joined);
        }
        return value;
    }

    /**
     * Like {@link #step}, for one that ends when its stage does. It blocks no event loop, and so may start the step on a thread of
     * the guard. The future fails with whatever {@code step} would throw. Cancelling it stops neither the step nor its recording.
     */
    public <T extends @Nullable Object> CompletableFuture<T> stepAsync(
            String name, ResultCodec<T> codec, Function<String, ? extends CompletionStage<T>> step) {
        requireNonNull(codec, "codec");
        requireNonNull(step, "step");
        Obstacles.requireOwnTransactions(hold.store(), "stepAsync()");
        String downstreamKey = downstreamKey(name);
        return EventLoops.offLoop(() -> {
                    byte[] stored = beginStep(hold.store(), name);
                    if (stored != null) {
                        return CompletableFuture.<T>completedStage(decodeStep(codec, stored));
                    }
                    CompletionStage<T> stage;
                    try {
                        stage = startStep(name, downstreamKey, codec, step);
                    } catch (RuntimeException | Error e) {
                        uses.end(name, false);
                        throw e;
                    }
                    return stage.whenComplete((value, failure) -> uses.end(name, failure == null));
                })
                .thenCompose(stage -> stage);
    }

    private <T extends @Nullable Object> CompletionStage<T> startStep(
            String name,
            String downstreamKey,
            ResultCodec<T> codec,
            Function<String, ? extends CompletionStage<T>> step) {
        var writtenIn = transaction.watchStep(commitMarks(), name);
        CompletionStage<T> stage = requireNonNull(inStep(name, downstreamKey, step::apply), "The step returned null");
        Optional<CompletionStage<Boolean>> commit = writtenIn.get();
        return stage.<T>thenCompose(
                value -> EventLoops.offLoop(() -> addStep(hold.store(), name, codec, value, commit)));
    }

    private <T extends @Nullable Object, X extends Exception> T runStep(
            IdempotencyStore store, String name, ResultCodec<T> codec, Step<T, X> step, boolean watched) throws X {
        requireNonNull(codec, "codec");
        requireNonNull(step, "step");
        String downstreamKey = downstreamKey(name);
        byte[] stored = beginStep(store, name);
        if (stored != null) {
            return decodeStep(codec, stored);
        }
        boolean succeeded = false;
        try {
            Supplier<Optional<CompletionStage<Boolean>>> writtenIn =
                    watched ? transaction.watchStep(commitMarks(), name) : Optional::empty;
            T value = inStep(name, downstreamKey, step);
            T kept = addStep(store, name, codec, value, writtenIn.get());
            succeeded = true;
            return kept;
        } finally {
            uses.end(name, succeeded);
        }
    }

    void allowAgain(String step) {
        uses.exempt(step);
    }

    /** Returns its stored result, or null if it is to run. */
    private byte @Nullable [] beginStep(IdempotencyStore store, String name) {
        byte[] stored = Obstacles.<byte @Nullable []>get(() -> hold.steps().find(store, name));
        uses.begin(name, stored != null, transaction.current());
        return stored;
    }

    private <T extends @Nullable Object> T decodeStep(ResultCodec<T> codec, byte[] stored) {
        return Codecs.decodeStep(settings.reading(codec, stored), stored);
    }

    private <T extends @Nullable Object, X extends Exception> T inStep(
            String name, String downstreamKey, Step<T, X> step) throws X {
        InStep outer = IN_STEP.get();
        IN_STEP.set(new InStep(this, name, outer));
        try {
            return step.run(downstreamKey);
        } finally {
            IN_STEP.set(outer);
        }
    }

    private <T extends @Nullable Object> T addStep(
            IdempotencyStore store,
            String name,
            ResultCodec<T> codec,
            T value,
            Optional<CompletionStage<Boolean>> writtenIn) {
        IntFunction<byte[]> result =
                taken -> Codecs.encode(settings.stored(codec), value, settings.maxResultBytes() - taken);
        Obstacles.run(() -> writtenIn.ifPresentOrElse(
                commit -> hold.steps().addAfterCommit(commit, name, result),
                () -> hold.steps().add(store, name, result)));
        return value;
    }

    private void requireJoinedToOwnLease(IdempotencyStore joined, String feature) {
        if (!requireNonNull(joined, "joined").joinsTransaction()) {
            throw new IllegalArgumentException(
                    feature + " needs a store that has joined a transaction: pass store.joining(connection)");
        }
        Obstacles.requireOwnTransactions(hold.store(), feature);
    }

    /**
     * Stores the result in the caller's transaction, so that it commits with that transaction's writes or not at all.
     * Renewal stops. Inside {@code run}, retries replay this value, whatever the operation goes on to return. Outside it,
     * close the reservation once the transaction has ended, which frees the key if it rolled back.
     *
     * @param joined the store that granted this reservation, joined to the transaction
     * @return {@code value}
     * @throws ReservationLostException if another owner has taken over, or an earlier call's transaction did commit.
     *     The transaction's writes are then rolled back.
     * @throws StoreUnavailableException if the store failed. The transaction's writes are then rolled back.
     * @throws IllegalArgumentException if the store has not joined a transaction, or the codec of the call cannot read
     *     what this one writes
     * @throws IllegalStateException if the reservation has ended, or is itself in a joined transaction
     */
    public <T extends @Nullable Object> T completeIn(IdempotencyStore joined, ResultCodec<T> codec, T value) {
        requireNonNull(codec, "codec");
        requireJoinedToOwnLease(joined, "completeIn()");
        byte[] result = encode(codec, value);
        if (!codec.equals(codecOfReplays)) {
            requireReplayable(result);
        }
        Obstacles.run(() -> hold.completeIn(hold.linkTo(joined), result));
        return value;
    }

    private void requireReplayable(byte[] result) {
        ResultCodec<?> replays = codecOfReplays;
        try {
            if (replays != null && Results.isAvailable(result)) {
                var unused = Codecs.decode(settings.reading(replays, result), result);
            }
        } catch (ResultUnavailableException e) {
            throw new IllegalArgumentException("Retries could not read what completeIn() was given. Pass the codec of"
                    + " the call, which under the servlet filter is ResultCodec.response(). For a value of your own,"
                    + " use stepIn().");
        }
    }

    /**
     * Fails the attempt, unless it is known to be finished. Close a reservation of a joined guard before its transaction
     * ends, and one that used {@link #completeIn} after.
     *
     * @throws IllegalStateException inside {@code run}, which ends its reservation by itself
     * @throws StoreUnavailableException if the store failed. The key is then free once its lease is over.
     */
    @Override
    public void close() {
        Obstacles.run(() -> Hold.fail(List.of(hold())));
    }

    @Override
    public String toString() {
        return "Reservation[" + hold + "]";
    }

    /** For a caller that ends it by hand. */
    Hold hold() {
        requireOutsideRun();
        return hold;
    }

    void release() {
        Obstacles.run(hold()::release);
    }

    /** Makes the calling thread the operation's, until the returned task is run. */
    Runnable enter() {
        Runnable leaveSpans = reports.enter(hold.claim().id());
        Encryption encryption = settings.encryption();
        Runnable leave =
                RunningOperation.enter(hold.claim(), encryption == null ? null : encryption.keys(), this::currentStep);
        return () -> {
            leave.run();
            leaveSpans.run();
        };
    }

    CommitMarks commitMarks() {
        return new CommitMarks(this, hold, transaction);
    }

    String currentStep() {
        for (InStep step = IN_STEP.get(); step != null; step = step.outer()) {
            if (step.reservation() == this) {
                return step.name();
            }
        }
        return StoredSteps.OPERATION;
    }

    /** Runs the part of an operation that is on the calling thread, whose transactions are then marked. */
    <T extends @Nullable Object, X extends Exception> T execute(ResultCodec<?> codec, Operation<T, X> operation)
            throws X {
        replaysWith(codec);
        insideRun = true;
        Runnable stopWatching = commitMarks().watch();
        hold.runsOn(Thread.currentThread());
        try {
            return operation.run(this);
        } finally {
            hold.runsOn(null);
            stopWatching.run();
        }
    }

    void replaysWith(ResultCodec<?> codec) {
        codecOfReplays = codec;
    }

    <T extends @Nullable Object> Run<T> completeRun(ResultCodec<T> codec, T value) {
        return Run.executed(value, hold.confirmHandover().orElseGet(() -> record(codec, value)) == Ending.EXECUTED);
    }

    <T extends @Nullable Object> boolean complete(ResultCodec<T> codec, T value) {
        requireOutsideRun();
        commitMarks().markPendingCommit();
        return record(codec, value) == Ending.EXECUTED;
    }

    /** Joined results are as few as the pool's connections, and must not wait while they hold one. */
    private <T extends @Nullable Object> Ending record(ResultCodec<T> codec, T value) {
        Function<byte[], Ending> complete = result -> Obstacles.get(() -> Hold.complete(List.of(hold), List.of(result)))
                .get(0);
        Ending ending = hold.store().joinsTransaction()
                ? complete.apply(encode(codec, value))
                : LargeResults.send(() -> encode(codec, value), complete);
        if (ending == Ending.LOST) {
            throw new ReservationLostException();
        }
        return ending;
    }

    /** The operation's exception is what the caller must see, so a store's failure only rides along. */
    void failRun(Throwable thrown) {
        try {
            Obstacles.run(() -> Hold.fail(List.of(hold)));
        } catch (StoreUnavailableException e) {
            thrown.addSuppressed(e);
        }
    }

    <T extends @Nullable Object> byte[] encode(ResultCodec<T> codec, T value) {
        return Codecs.encode(settings.stored(codec), value, settings.maxResultBytes());
    }

    private void requireOutsideRun() {
        if (insideRun) {
            throw new IllegalStateException("run() ends its reservation by itself: return a value to complete it, or"
                    + " throw to fail it. Use begin() to end a reservation by hand.");
        }
    }
}
