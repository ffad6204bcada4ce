package dev.onceguard.spring.internal.transaction;

import dev.onceguard.Reservation;
import dev.onceguard.StoreUnavailableException;
import dev.onceguard.store.IdempotencyStore;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Savepoint;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import javax.sql.DataSource;
import org.jspecify.annotations.Nullable;
import org.springframework.jdbc.datasource.ConnectionHolder;

/**
 * A transaction that a database client runs without Spring. It is marked as late as possible, since one that goes on to store a
 * step or the result needs no mark.
 */
public final class ClientTransaction {

    /** Those that this thread has begun. One that ends unheard, or on another thread, stays until its connection shows that. */
    private static final ThreadLocal<List<ClientTransaction>> BEGUN = ThreadLocal.withInitial(ArrayList::new);

    private final String client;
    private final Connection connection;
    private final @Nullable DataSource source;
    private final WriteProbe probe;
    private final @Nullable Attempt beganIn = Attempt.current().orElse(null);
    private final @Nullable RecordLock lockAtBegin = beganIn == null ? null : beganIn.lock;
    private final long versionAtBegin = beganIn == null ? Attempt.UNKNOWN : beganIn.marks.version();
    private final Set<String> savepointsAfterResult = new HashSet<>();
    private @Nullable AutoCommit mark;
    private volatile boolean ended;

    /** {@code client} names it in the message of a retry. {@code source} is where its connection came from, if that is known. */
    public ClientTransaction(String client, Connection connection, @Nullable DataSource source) {
        this.source = source;
        this.client = client;
        this.connection = connection;
        this.probe = new WriteProbe(new ConnectionHolder(connection));
    }

    /** The connections of those that this thread has open, and has not begun for that reservation. */
    static List<Connection> openAround(Reservation reservation) {
        List<ClientTransaction> begun = BEGUN.get();
        begun.removeIf(each -> each.ended || !RecordLock.mayBeInTransaction(each.connection));
        return begun.stream()
                .filter(each -> each.beganIn == null
                        || !each.beganIn.marks.reservation().equals(reservation))
                .map(each -> each.connection)
                .toList();
    }

    /** While its connection holds no lock. On SQLite a later mark from outside would wait for this very transaction. */
    public void willBegin() {
        if (needsMarks()) {
            mark = AutoCommit.mark(client, () -> probe.locksWholeDatabase() && !isOnStoresSource());
            probe.transactionBegins();
            if (isOnStoresSource() && probe.locksWholeDatabase()) {
                Attempt.current().orElseThrow().sqliteTransaction = probe;
            }
        }
        BEGUN.get().removeIf(each -> each.ended);
        BEGUN.get().add(this);
    }

    public void savepoint(String name) {
        if (hasResult()) {
            savepointsAfterResult.add(name);
        } else {
            savepointsAfterResult.remove(name);
        }
    }

    public void rolledBackTo(String savepoint) {
        RecordLock lock = lock();
        if (lock != null && !savepointsAfterResult.contains(savepoint)) {
            Attempt.current().orElseThrow().lock = lock.withoutResult();
        }
    }

    /** If the mark is refused, this throws and does not commit. */
    public void commit(Runnable commit) {
        RecordLock lock = lock();
        if (lock != null && needsMarks()) {
            Attempt attempt = Attempt.current().orElseThrow();
            lock.refuseRepeat(attempt, attempt.nameOf(client), probe);
        }
        boolean needsMark = needsMarks() && !hasResult() && probe.hasWritten() && !probe.isReadOnly();
        if (needsMark && mark == null) {
            IdempotencyStore joined = lock != null ? lock.joined() : joinedStore();
            mark = AutoCommit.mark(
                    client, () -> joined != null || isOnStoresSource() || !probe.locksWholeDatabase(), joined);
        }
        try {
            commit.run();
        } catch (RuntimeException e) {
            end(!probe.isStillThere());
            throw e;
        }
        if (mark != null && needsMark) {
            mark.wrote();
        }
        // A result has replaced the mark.
        end(needsMark
                || Attempt.current()
                        .filter(attempt -> attempt.marks.isRunning())
                        .isEmpty());
    }

    public void rolledBack() {
        end(false);
    }

    private void end(boolean keepsMark) {
        ended = true;
        BEGUN.get().remove(this);
        AutoCommit written = mark;
        mark = null;
        if (beganIn != null && beganIn.sqliteTransaction == probe) {
            beganIn.sqliteTransaction = null;
        }
        if (lock() != null) {
            Attempt.current().orElseThrow().lock = null;
        }
        if (written != null && !keepsMark) {
            written.wroteNothing();
        }
    }

    /** Null unless the mark can commit with the transaction, and would not abort it. */
    private @Nullable IdempotencyStore joinedStore() {
        Attempt attempt = Attempt.current().orElseThrow();
        boolean changedSince = attempt != beganIn || attempt.marks.version() != versionAtBegin;
        int strictest = changedSince ? Connection.TRANSACTION_READ_COMMITTED : Connection.TRANSACTION_REPEATABLE_READ;
        // At SERIALIZABLE, MySQL's read would wait for whichever transaction holds the record.
        boolean isHeld = attempt.marks.isJoined() || (attempt.lock != null && attempt.lock.mayBeOpen());
        if (!isOnStoresSource() || (isHeld && !probe.locksWholeDatabase()) || probe.isAbove(strictest)) {
            return null;
        }
        try {
            Savepoint beforeRead = connection.setSavepoint();
            try {
                return attempt.marks.joinedStore(connection).orElse(null);
            } catch (StoreUnavailableException underAnotherSchemaOrRole) {
                connection.rollback(beforeRead);
                return null;
            }
        } catch (SQLException e) {
            throw new StoreUnavailableException("The transaction's connection has failed, and a retry is safe", e);
        }
    }

    private boolean isOnStoresSource() {
        return source != null && Attempt.current().orElseThrow().joins(source);
    }

    private static boolean needsMarks() {
        return Attempt.current().filter(Attempt::needsMarks).isPresent();
    }

    private boolean hasResult() {
        RecordLock lock = lock();
        return lock != null && lock.hasResult();
    }

    /** Its own. A store that shows no connection is taken to have joined the transaction that was open around it. */
    private @Nullable RecordLock lock() {
        return Attempt.current()
                .map(attempt -> attempt.lock)
                .filter(lock -> lock.connection()
                        .map(connection::equals)
                        .orElse(lock.springs() == null && !lock.equals(lockAtBegin)))
                .orElse(null);
    }
}
