package dev.onceguard.spring.internal.transaction;

import dev.onceguard.CommitMarks;
import dev.onceguard.Reservation;
import dev.onceguard.spring.internal.Reservations;
import dev.onceguard.spring.internal.transaction.RecordLock.Holds;
import dev.onceguard.store.IdempotencyStore;
import java.sql.Connection;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.Callable;
import java.util.function.Supplier;
import javax.sql.DataSource;
import org.jspecify.annotations.Nullable;

/** The guarded attempt that a thread is working for. Only the innermost counts, since it keeps itself from running twice. */
public final class Attempt {

    private static final ThreadLocal<@Nullable Attempt> CURRENT = new ThreadLocal<>();

    /** The record's version when a transaction began that was under way before the attempt came to its thread. */
    static final long UNKNOWN = Long.MIN_VALUE;

    final CommitMarks marks;

    /** Null unless its guard has asked for the watch. */
    private final @Nullable SpringTransactions transactions;

    /** The transactions that this thread has begun for it, the latest first. */
    final Deque<Commit> open = new ArrayDeque<>();

    /** Set for work on another thread that the operation may not wait for, and which must therefore leave its record alone. */
    final @Nullable String background;

    private Map<String, Integer> calls = new HashMap<>();
    private String step = "";
    private @Nullable StepNames names;
    private @Nullable String method;
    private boolean safeToRepeat;
    private boolean ofRequest;

    /** A mark for the whole operation has committed, so that more would add nothing. */
    boolean marked;

    /** The step whose mark a write in auto-commit has left last. */
    @Nullable
    String autoCommittedIn;

    /** The last that this thread took, unless its end is known. */
    @Nullable
    RecordLock lock;

    /** Asks the open transaction of a client on the store's SQLite, whose first write keeps any mark out. */
    @Nullable
    WriteProbe sqliteTransaction;

    OuterTransactions outer = OuterTransactions.NONE;

    /** False where code may be working for another key too: in a batch, and in a task, which runs all that waits for its future. */
    private final boolean hasSteps;

    /** For a task that a step has handed out, and which a retry skips together with that. */
    private boolean belongsToStep;

    private Attempt(
            CommitMarks marks,
            @Nullable SpringTransactions transactions,
            @Nullable String background,
            boolean hasSteps) {
        this.marks = marks;
        this.transactions = transactions;
        this.background = background;
        this.hasSteps = hasSteps;
    }

    public static Optional<Attempt> current() {
        return Optional.ofNullable(CURRENT.get());
    }

    /** The current one, if a recovery point may store its result there. */
    public static Optional<Attempt> withSteps() {
        return current().filter(attempt -> attempt.hasSteps);
    }

    /** Whether a retry would repeat what a recovery point does here, since that has nowhere to store its result. */
    public static boolean wouldLoseStep() {
        return current()
                .filter(attempt -> !attempt.hasSteps && !attempt.belongsToStep && !attempt.safeToRepeat)
                .filter(attempt -> attempt.marks.isRunning())
                .isPresent();
    }

    /** Empty if its guard has a {@code TransactionSupport} of the application's own. */
    public static Optional<Attempt> of(Reservation reservation) {
        return current().filter(attempt -> attempt.marks.reservation().equals(reservation));
    }

    /** Also for a reservation that is ended by hand, which no thread works for. */
    static Attempt behind(CommitMarks marks) {
        return of(marks.reservation()).orElseGet(() -> new Attempt(marks, null, null, true));
    }

    /** Returns the task that leaves it. */
    public static Runnable enter(CommitMarks marks) {
        return enter(marks, null);
    }

    static Runnable enter(CommitMarks marks, @Nullable SpringTransactions transactions) {
        Attempt attempt = new Attempt(marks, transactions, null, !marks.isOfBatch());
        attempt.outer = OuterTransactions.around(marks);
        marks.whenLocked((joined, hasResult) -> of(marks.reservation())
                .ifPresent(own -> own.lockedIn(joined, hasResult ? Holds.A_RESULT : Holds.NOTHING_YET)));
        marks.whenSkipped(joined -> of(marks.reservation()).ifPresent(own -> own.skippedIn(joined)));
        if (SpringTransactions.isActive() && !marks.isJoined()) {
            // The record follows this transaction's commit, and a crash may come between the two.
            Participation.current()
                    .commit()
                    .markFor(attempt, marks.currentStep(), marks.isClaimedInTransaction() ? marks.version() : UNKNOWN);
        }
        // The recovery points of an attempt around a batch have to go on working.
        return marks.isOfBatch() && withSteps().isPresent() ? () -> {} : attempt.enter();
    }

    /** Returns the task that leaves it. */
    private Runnable enter() {
        Attempt outer = CURRENT.get();
        CURRENT.set(this);
        return () -> CURRENT.set(outer);
    }

    private void skippedIn(IdempotencyStore joined) {
        // After a step that did run, nothing shows whether the transaction has written more than that.
        if (lock == null
                || lock.holds() != Holds.A_RESULT
                || !lock.connection().equals(joined.unwrap(Connection.class))) {
            lockedIn(joined, Holds.AN_EARLIER_RESULT);
        }
    }

    private void lockedIn(IdempotencyStore joined, Holds holds) {
        Participation springs = SpringTransactions.isActive() ? Participation.current() : null;
        lock = new RecordLock(joined, holds, springs == null ? null : springs.commit());
        if (springs != null) {
            springs.commit().whenEnded(() -> {
                if (lock != null && lock.springs() == springs.commit()) {
                    lock = null;
                }
            });
        }
    }

    /** Whether its store may join a transaction on that source. */
    boolean joins(DataSource source) {
        return transactions != null && transactions.joins(marks.store(), source);
    }

    /** For code that follows an attempt on its thread, and is no part of it. Returns the task that shows it again. */
    public static Runnable hide() {
        Attempt hidden = CURRENT.get();
        CURRENT.remove();
        return () -> CURRENT.set(hidden);
    }

    /** For the rest of the operation, which another thread runs. Returns how that thread enters it, and gets the task that leaves it. */
    public Supplier<Runnable> handOver() {
        return fork(background, hasSteps);
    }

    /** As {@link #handOver}, for a method that runs beside the operation. */
    public Supplier<Runnable> inBackground(String name) {
        return fork(nextInBackground(name), hasSteps);
    }

    /** As {@link #inBackground}, for an executor's task. They are counted within their step, since a retry may skip others. */
    public Optional<Supplier<Runnable>> inTask() {
        return needsMarks() ? Optional.of(fork(nextInBackground(currentStep() + "/task"), false)) : Optional.empty();
    }

    private String nextInBackground(String name) {
        return (background == null ? "" : background + "/") + name + "#" + count(name);
    }

    private Supplier<Runnable> fork(@Nullable String background, boolean hasSteps) {
        Attempt fork = new Attempt(marks, transactions, background, hasSteps);
        fork.method = method;
        fork.safeToRepeat = safeToRepeat;
        fork.belongsToStep = belongsToStep || !currentStep().isEmpty();
        fork.names = background == null ? names : null;
        return () -> {
            Runnable leave = fork.enter();
            Runnable hide = Reservations.show(fork.method == null || !hasSteps ? null : marks.reservation());
            return () -> {
                hide.run();
                leave.run();
            };
        };
    }

    public CommitMarks marks() {
        return marks;
    }

    /** For a coroutine, which enters anew on each thread that resumes it, and goes on with what it has counted and named. */
    public void resume(String step, boolean safeToRepeat, StepNames names, Map<String, Integer> calls) {
        this.step = step;
        this.safeToRepeat = safeToRepeat;
        this.names = names;
        this.calls = calls;
    }

    /** The step that this thread is in, or an empty text. */
    String currentStep() {
        String blocking = marks.currentStep();
        return blocking.isEmpty() ? step : blocking;
    }

    /** Counts a call, from 1. */
    int count(String name) {
        return calls.merge(name, 1, Integer::sum);
    }

    /** Says which annotated method it is of, for messages. */
    public void describe(String method) {
        this.method = method;
    }

    /** Says that the attempt is a request's, which is claimed before any transaction of the application's begins. */
    public void isOfRequest() {
        ofRequest = true;
    }

    /** As in a transactional test, whose rollback takes the record too. */
    boolean isWrappedInTransaction() {
        return ofRequest && marks.isClaimedInTransaction();
    }

    String nameOf(@Nullable String transaction) {
        return (transaction == null || transaction.isEmpty() ? "a TransactionTemplate" : transaction)
                + (method == null ? "" : ", in " + method);
    }

    /** Runs work whose transactions need no mark. */
    public @Nullable Object repeatably(Callable<@Nullable Object> work) throws Exception {
        boolean before = safeToRepeat;
        safeToRepeat = true;
        try {
            return work.call();
        } finally {
            safeToRepeat = before;
        }
    }

    boolean isSafeToRepeat() {
        return safeToRepeat;
    }

    boolean hasSteps() {
        return hasSteps;
    }

    /** A transaction that a recovery point's commit sets off, as in an after-commit listener, is skipped together with that. */
    boolean needsMarks() {
        return !marked && !safeToRepeat && open.stream().noneMatch(Commit::isEndingStep);
    }

    /** In a callback that follows a transaction, its connection still looks open. The pool's reset commits what is written there. */
    public static boolean isPastTransaction() {
        return current()
                .map(attempt -> attempt.open.peek())
                .filter(Commit::isOver)
                .isPresent();
    }

    StepNames names() {
        if (names == null) {
            names = new StepNames(marks.steps());
        }
        return names;
    }
}
