package dev.onceguard.spring.internal.transaction;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.onceguard.Reservation;
import dev.onceguard.StoreUnavailableException;
import dev.onceguard.store.IdempotencyStore;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import org.springframework.jdbc.datasource.ConnectionHolder;
import org.springframework.jdbc.datasource.JdbcTransactionObjectSupport;
import org.springframework.transaction.TransactionExecution;
import org.springframework.transaction.support.DefaultTransactionStatus;
import org.springframework.transaction.support.SmartTransactionObject;

/** What must happen at the commit of one transaction, so that no retry commits it again. */
final class Commit {

    /**
     * One attempt's interest in the transaction.
     *
     * @param version that of the attempt's record when the transaction first had to do with it
     * @param name set for a mark that stays out of that record
     */
    private record Mark(
            Attempt attempt,
            String step,
            long version,
            @Nullable String name) {}

    private final List<Mark> marks = new ArrayList<>();
    private final List<Runnable> onCommitted = new ArrayList<>();
    private final List<Runnable> onRefused = new ArrayList<>();
    private final List<Runnable> onEnded = new ArrayList<>();

    /** Until the commit, known only for a transaction that began inside an attempt. */
    private @Nullable DefaultTransactionStatus status;

    private @Nullable WriteProbe probe;
    private boolean safeToRepeat;
    private boolean isStep;
    private boolean ending;
    private boolean over;

    void beginsIn(Attempt attempt, DefaultTransactionStatus status) {
        this.status = status;
        attempt.open.push(this);
        safeToRepeat = attempt.isSafeToRepeat();
        ConnectionHolder holder = holderOf(status);
        if (attempt.needsMarks()) {
            markFor(attempt, attempt.currentStep(), attempt.marks.version());
            if (holder != null && !WriteProbe.picksItsDatabaseLate(holder)) {
                probe = new WriteProbe(holder);
                probe.transactionBegins();
            }
        }
    }

    boolean isOf(TransactionExecution transaction) {
        return transaction.equals(status);
    }

    /** Whether a retry may repeat the transaction's other writes. */
    boolean isSafeToRepeat() {
        return safeToRepeat;
    }

    void safeToRepeat() {
        marks.clear();
        safeToRepeat = true;
    }

    /** A retry of the attempts around it skips the transaction. */
    void belongsToStep() {
        marks.clear();
        isStep = true;
    }

    void markFor(Attempt attempt, String step, long version) {
        String background = attempt.background;
        marks.add(new Mark(attempt, step, version, background == null ? null : background + "/" + step));
    }

    void markByName(Attempt attempt, String name) {
        marks.add(new Mark(attempt, "", attempt.marks.version(), name));
    }

    void whenEnded(Runnable task) {
        onEnded.add(task);
    }

    int markCount() {
        return marks.size();
    }

    /** After a rollback to a savepoint. */
    void keepMarks(int count) {
        marks.subList(Math.min(count, marks.size()), marks.size()).clear();
    }

    /** It has committed or rolled back, and only its callbacks are left. */
    void markOver() {
        over = true;
    }

    boolean isOver() {
        return over;
    }

    /** SQLite's driver begins the next transaction as one ends, and that would keep out the mark of a callback's write. */
    void releaseSqlite() {
        ConnectionHolder holder = over && status != null ? holderOf(status) : null;
        try {
            if (holder != null && new WriteProbe(holder).locksWholeDatabase()) {
                holder.getConnection().setAutoCommit(true);
            }
        } catch (SQLException e) {
            throw new StoreUnavailableException("The transaction's connection has failed", e);
        }
    }

    boolean isEndingStep() {
        return isStep && ending;
    }

    /** The attempt's store in this very transaction, unless a write to its record would abort that. */
    static Optional<IdempotencyStore> joinedStore(Attempt attempt, DefaultTransactionStatus status, long version) {
        boolean changedSince = attempt.marks.version() != version && !attempt.marks.isLockedByCurrentTransaction();
        if (Participation.current().hasSessionOf(status.getTransaction())) {
            // MongoDB always works on a snapshot.
            return changedSince
                    ? Optional.empty()
                    : attempt.marks.joinedStore().filter(Participation.current()::isInSession);
        }
        ConnectionHolder own = holderOf(status);
        if (own == null || (changedSince && new WriteProbe(own).isAbove(Connection.TRANSACTION_READ_COMMITTED))) {
            return Optional.empty();
        }
        return attempt.marks
                .joinedStore()
                .filter(joined -> Participation.current().isOn(joined, own));
    }

    /** The last thing before the commit. An exception rolls the transaction back. */
    void mark(DefaultTransactionStatus status) {
        ending = true;
        refuseRepeat(status);
        // One that has stored a step gets no mark, and so must not count as having marked the operation.
        marks.removeIf(mark -> mark.attempt().marked || mark.attempt().marks.isLockedByCurrentTransaction());
        if (marks.isEmpty()) {
            return;
        }
        this.status = status;
        flush(status);
        ConnectionHolder holder = holderOf(status);
        if (holder != null && !requireNonNullElse(probe, new WriteProbe(holder)).hasWritten()) {
            return;
        }
        // There, the marks of different keys would conflict with each other.
        boolean serializable = holder != null && new WriteProbe(holder).isAbove(Connection.TRANSACTION_REPEATABLE_READ);
        // Once a mark has locked a record, a further one from outside would wait for this very transaction.
        Map<Reservation, IdempotencyStore> locked = new HashMap<>();
        for (Mark mark : marks) {
            Attempt attempt = mark.attempt();
            String transaction = attempt.nameOf(status.getTransactionName());
            IdempotencyStore joined = locked.get(attempt.marks.reservation());
            RecordLock lock = attempt.lock;
            if (joined == null && (!serializable || (lock != null && lock.springs() == this))) {
                joined = joinedStore(attempt, status, mark.version()).orElse(null);
            }
            if (mark.name() != null) {
                onRefused.add(attempt.marks.markByName(mark.name() + "/" + transaction, transaction, joined));
            } else if (lock != null && lock.springs() != this && lock.mayBeOpen()) {
                onRefused.add(attempt.marks.markByName(mark.step(), transaction, joined));
            } else {
                onRefused.add(attempt.marks.mark(mark.step(), transaction, joined));
                onCommitted.add(() -> attempt.marked |= mark.step().isEmpty());
                if (joined != null) {
                    locked.put(attempt.marks.reservation(), joined);
                }
            }
        }
    }

    private void refuseRepeat(DefaultTransactionStatus status) {
        ConnectionHolder holder = holderOf(status);
        for (Mark mark : marks) {
            RecordLock lock = mark.attempt().lock;
            if (holder != null
                    && lock != null
                    && lock.springs() == this
                    && lock.holds() == RecordLock.Holds.AN_EARLIER_RESULT) {
                flush(status);
                lock.refuseRepeat(
                        mark.attempt(),
                        mark.attempt().nameOf(status.getTransactionName()),
                        requireNonNullElse(probe, new WriteProbe(holder)));
            }
        }
    }

    /** JPA writes only as it commits. */
    private static void flush(DefaultTransactionStatus status) {
        if (status.getTransaction() instanceof SmartTransactionObject transaction) {
            transaction.flush();
        }
    }

    void ended(boolean committed) {
        over = true;
        onEnded.forEach(Runnable::run);
        if (committed) {
            onCommitted.forEach(Runnable::run);
        } else if (!onRefused.isEmpty() && wasAnswered()) {
            onRefused.forEach(Runnable::run);
        }
    }

    /** Spring also reports a rollback when the reply to a commit is lost. */
    private boolean wasAnswered() {
        ConnectionHolder holder = holderOf(requireNonNull(status));
        return holder != null && new WriteProbe(holder).isStillThere();
    }

    static @Nullable ConnectionHolder holderOf(DefaultTransactionStatus status) {
        return status.getTransaction() instanceof JdbcTransactionObjectSupport jdbc && jdbc.hasConnectionHolder()
                ? jdbc.getConnectionHolder()
                : null;
    }
}
