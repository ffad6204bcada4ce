package dev.onceguard.spring.internal.transaction;

import dev.onceguard.jdbc.JdbcIdempotencyStore;
import dev.onceguard.spring.internal.SetupException;
import dev.onceguard.store.IdempotencyStore;
import java.util.Optional;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;
import org.springframework.jdbc.datasource.ConnectionHolder;

/**
 * The mark of a write that is its own transaction. It is taken back if nothing is written. Where the client allows, it comes before
 * the write borrows its connection, so that no call holds one while it waits for another.
 */
public final class AutoCommit {

    private static final StackWalker STACK = StackWalker.getInstance(StackWalker.Option.RETAIN_CLASS_REFERENCE);

    private final Attempt attempt;
    private final String step;
    private final boolean coversLaterWrites;
    private final Runnable takeBack;

    private AutoCommit(Attempt attempt, String client, @Nullable IdempotencyStore joined) {
        if (joined == null && hasLockedSqlite(attempt)) {
            throw new SetupException(
                    "The write of " + attempt.nameOf(client) + " did not run, since a retry could repeat it: it is no"
                            + " part of the transaction around it, and SQLite cannot record it while that is open.",
                    "Make it outside that transaction, or in a @SafeToRepeat method.");
        }
        Optional.ofNullable(attempt.open.peek()).ifPresent(Commit::releaseSqlite);
        this.attempt = attempt;
        this.step = attempt.currentStep();
        String name = attempt.nameOf(client + " with no @Transactional");
        this.coversLaterWrites = !isLockedElsewhere(attempt, joined);
        if (attempt.background != null) {
            this.takeBack = attempt.marks.markByName(attempt.background + "/" + step + "/" + name, name, joined);
        } else {
            this.takeBack = coversLaterWrites
                    ? attempt.marks.mark(step, name, joined)
                    : attempt.marks.markByName(step, name, joined);
        }
    }

    /**
     * Marks a command that is about to run, or returns null if it needs no mark.
     *
     * @param client what sends it, for the message of a retry
     * @param mayWriteByItself asked only inside an attempt that could use a mark
     */
    public static @Nullable AutoCommit mark(String client, BooleanSupplier mayWriteByItself) {
        return mark(client, mayWriteByItself, null);
    }

    /** {@code joined} is the store in the write's own transaction, if it can take the mark. */
    static @Nullable AutoCommit mark(
            String client, BooleanSupplier mayWriteByItself, @Nullable IdempotencyStore joined) {
        Attempt attempt = Attempt.current().orElse(null);
        return attempt == null
                        || !attempt.needsMarks()
                        || attempt.currentStep().equals(attempt.autoCommittedIn)
                        || !mayWriteByItself.getAsBoolean()
                        || isOfStore()
                ? null
                : new AutoCommit(attempt, client, joined);
    }

    /** A mark in the record would then wait for this very thread, or be taken for that transaction's, which needs none. */
    private static boolean isLockedElsewhere(Attempt attempt, @Nullable IdempotencyStore joined) {
        RecordLock lock = attempt.lock;
        return attempt.marks.isLockedByCurrentTransaction()
                || (lock != null && !lock.joined().equals(joined) && lock.mayBeOpen());
    }

    /** The write is then to another database, and its mark would wait for the transaction around it. */
    private static boolean hasLockedSqlite(Attempt attempt) {
        if (attempt.sqliteTransaction != null && attempt.sqliteTransaction.hasWritten()) {
            return attempt.marks.store().unwrap(JdbcIdempotencyStore.class).isPresent();
        }
        if (!SpringTransactions.isActive()
                || !(attempt.marks.isJoined() || attempt.marks.isLockedByCurrentTransaction())) {
            return false;
        }
        Participation transaction = Participation.current();
        ConnectionHolder own = transaction.connection();
        return own != null
                && !transaction.hasCommitted()
                && new WriteProbe(own).locksWholeDatabase()
                && attempt.marks.joinedStore().isPresent();
    }

    /** An application's own store may share its client. No store calls an operation, so its frame is proof. */
    private static boolean isOfStore() {
        return STACK.walk(
                frames -> frames.anyMatch(frame -> IdempotencyStore.class.isAssignableFrom(frame.getDeclaringClass())));
    }

    public void wrote() {
        if (coversLaterWrites) {
            attempt.autoCommittedIn = step;
            attempt.marked |= step.isEmpty() && attempt.background == null;
        }
    }

    /** Only if that is certain. After a lost reply, the write may have committed. */
    public void wroteNothing() {
        takeBack.run();
    }
}
