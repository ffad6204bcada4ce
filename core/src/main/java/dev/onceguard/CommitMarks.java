package dev.onceguard;

import dev.onceguard.internal.attempt.Hold;
import dev.onceguard.internal.attempt.Marks;
import dev.onceguard.internal.attempt.Obstacle;
import dev.onceguard.store.IdempotencyStore;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Lets a {@link TransactionSupport} keep a transaction from committing twice for one key. It marks each one that commits inside
 * an attempt, and a retry that finds a mark and no answer gets a {@link ResultUnavailableException}. Applications do not use it.
 */
public final class CommitMarks {

    private final Reservation reservation;
    private final Hold hold;
    private final CallerTransaction transaction;

    /** Those of a batch's attempts, or else empty. */
    private final List<Hold> batch;

    CommitMarks(Reservation reservation, Hold hold, CallerTransaction transaction) {
        this(reservation, hold, transaction, List.of());
    }

    private CommitMarks(Reservation reservation, Hold hold, CallerTransaction transaction, List<Hold> batch) {
        this.batch = batch;
        this.reservation = reservation;
        this.hold = hold;
        this.transaction = transaction;
    }

    /** Returns those of a reservation. */
    public static CommitMarks of(Reservation reservation) {
        return reservation.commitMarks();
    }

    /**
     * Returns those of a batch, whose transactions are marked for each of its keys.
     *
     * @param reservations at least one, all from one store
     */
    public static CommitMarks ofBatch(List<Reservation> reservations) {
        CommitMarks first = of(reservations.get(0));
        return new CommitMarks(
                first.reservation,
                first.hold,
                first.transaction,
                inLockOrder(reservations).map(each -> each.hold).toList());
    }

    /** Claims lock records in this order, so marks that follow it cannot deadlock with them. */
    static Stream<CommitMarks> inLockOrder(List<Reservation> reservations) {
        return reservations.stream()
                .map(CommitMarks::of)
                .sorted(Comparator.comparing(marks -> marks.hold.claim().id()));
    }

    /** Whether these are a batch's. It can have no steps, since its keys may come again in other company. */
    public boolean isOfBatch() {
        return !batch.isEmpty();
    }

    /** The attempt's reservation, or the first of a batch. */
    public Reservation reservation() {
        return reservation;
    }

    /**
     * Has the guard's transaction support {@linkplain TransactionSupport#watch watch} the calling thread, and makes the call's
     * {@linkplain IdempotencyListener.Span spans} current, as {@code run} does by itself, until the returned task is run.
     */
    public Runnable watch() {
        Runnable stopWatching = transaction.watch(this);
        Runnable leave = isOfBatch() ? () -> {} : reservation.enter();
        return () -> {
            leave.run();
            stopWatching.run();
        };
    }

    /** Whether the attempt's record is itself in a transaction, which needs no mark and can have no steps. */
    public boolean isJoined() {
        return hold.store().joinsTransaction();
    }

    /** What stands for that transaction, such as its {@code java.sql.Connection}. Empty if the store does not show one. */
    public <T> Optional<T> joinedTo(Class<T> type) {
        return isJoined() ? hold.store().unwrap(type) : Optional.empty();
    }

    /** Whether the key was claimed inside a transaction, joined or not. */
    public boolean isClaimedInTransaction() {
        return transaction.calledInTransaction();
    }

    /** The step that the calling thread is in, or an empty text. */
    public String currentStep() {
        return reservation.currentStep();
    }

    /** A number that changes whenever the record is written to, as by a renewal. */
    public long version() {
        return isOfBatch()
                ? batch.stream().mapToLong(each -> each.steps().version()).sum()
                : hold.steps().version();
    }

    /** Whether the attempt can still store steps. */
    public boolean isRunning() {
        return hold.isRunning();
    }

    /** Whether the calling thread's transaction has stored a step, and so holds the record. */
    public boolean isLockedByCurrentTransaction() {
        return hold.steps().isLockedByCurrentTransaction();
    }

    /**
     * Tells of each joined store whose transaction locks the record for {@code stepIn} or {@code completeIn}, on the thread that
     * called it: with false ahead of a step, and with true once it holds a result. It replaces any earlier listener.
     */
    public void whenLocked(BiConsumer<IdempotencyStore, Boolean> listener) {
        hold.steps().whenLocked(listener);
    }

    /** Like {@link #whenLocked}, for each {@code stepIn} that does not run, since an earlier attempt has stored its result. */
    public void whenSkipped(Consumer<IdempotencyStore> listener) {
        hold.steps().whenSkipped(listener);
    }

    /** Returns what to throw in place of a commit that an earlier attempt has made too. */
    public IdempotencyException committedBefore(String transaction) {
        return Obstacles.exceptionFor(Obstacle.committedBefore(hold.claim().id(), transaction));
    }

    /** The names of the steps that are known to be stored. */
    public List<String> steps() {
        return hold.steps().names();
    }

    /** Like {@link Reservation#step}, but stored at once whatever it wrote. For a support that ties it to a commit by itself. */
    public <T extends @Nullable Object, X extends Exception> T unwatchedStep(
            String name, ResultCodec<T> codec, Step<T, X> step) throws X {
        return reservation.step(name, codec, step, false);
    }

    /** Lets the attempt use a step's name any number of times. For a support that names its steps, and tells a repeat from a loop by itself. */
    public void allowAgain(String step) {
        reservation.allowAgain(step);
    }

    /** The attempt's store in the calling thread's transaction, if it can join that one. */
    public Optional<IdempotencyStore> joinedStore() {
        return transaction.joinedNow();
    }

    /**
     * Like {@link #joinedStore()}, for a transaction that the guard does not follow. It reads the record there, and is empty if it
     * finds none.
     *
     * @param unfollowed what {@link IdempotencyStore#tryJoining} takes
     * @throws StoreUnavailableException if the read failed, which may have aborted the transaction
     */
    public Optional<IdempotencyStore> joinedStore(Object unfollowed) {
        return transaction
                .joinedTo(unfollowed)
                .filter(joined -> hold.findIn(joined).isPresent());
    }

    /** The store that the guard was built with. */
    public IdempotencyStore store() {
        return transaction.origin();
    }

    /**
     * Marks the calling thread's transaction, which is about to commit. If this throws, it must roll back.
     *
     * @param step the step that the transaction belongs to, whose result lifts the mark, or an empty text
     * @param transaction its name, for the log of a retry
     * @param joined the {@link #joinedStore}, or null to mark it from outside
     * @return what to run if the commit is then known to have failed
     * @throws ReservationLostException if another owner has taken over
     * @throws ResultUnavailableException if an earlier attempt turns out to have committed
     * @throws StoreUnavailableException if the store failed
     * @throws IllegalStateException if the attempt has failed, and so may run again
     */
    public Runnable mark(String step, String transaction, @Nullable IdempotencyStore joined) {
        return isJoined()
                ? Obstacles.get(() -> Marks.writeForJoined(holds(), transaction, joined))
                : markEach(each -> Marks.write(each, step, transaction, joined));
    }

    /**
     * Like {@link #mark}, for a transaction that may commit after the attempt has ended, or that a retry may well skip. The retry
     * runs, and is refused only if it comes to mark a transaction under the same name, or for a step of that name. An empty
     * name stands for the whole operation.
     */
    public Runnable markByName(String name, String transaction, @Nullable IdempotencyStore joined) {
        return Obstacles.get(() -> Marks.writeBeside(holds(), name, transaction, joined));
    }

    private List<Hold> holds() {
        return isOfBatch() ? batch : List.of(hold);
    }

    private Runnable markEach(Function<Hold, Runnable> mark) {
        List<Runnable> takeBack = new ArrayList<>();
        try {
            for (Hold each : holds()) {
                takeBack.add(Obstacles.get(() -> mark.apply(each)));
            }
        } catch (RuntimeException e) {
            takeBack.forEach(Runnable::run);
            throw e;
        }
        return () -> takeBack.forEach(Runnable::run);
    }

    /** For an attempt that is completed by hand. If its result has to wait for the thread's transaction, that is the operation's. */
    void markPendingCommit() {
        if (!isJoined() && hold.isRunning() && transaction.commit() != null) {
            transaction.watch(this).run();
        }
    }
}
