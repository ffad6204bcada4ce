package dev.onceguard.jdbc.internal.connection;

import static dev.onceguard.jdbc.internal.connection.Reflection.get;
import static java.util.concurrent.TimeUnit.MILLISECONDS;

import dev.onceguard.jdbc.internal.Undo;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.SQLTransientConnectionException;
import java.util.Collections;
import java.util.Map;
import java.util.Optional;
import java.util.WeakHashMap;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicInteger;
import javax.sql.DataSource;
import org.jspecify.annotations.Nullable;

/**
 * Gets a connection for a renewal or a result past a pool that the application has drained, or that is slow to reconnect after
 * an outage. It falls back on {@link Spares}, so the application loses none of the pool's.
 *
 * <p>HikariCP lets a wait be cut short. At any other pool the first owner waits, and those who find it waiting go past. The
 * guard sends an unanswered renewal again, so the lease of the one who waits is safe too.
 */
final class OwnerLane {

    interface Borrow {
        Loan get() throws SQLException;
    }

    private static final long PATIENCE_MILLIS = 100;

    /** For each pool, whichever stores and tenants use it. */
    private static final int MOST_SPARES = 3;

    private static final Map<DataSource, Semaphore> PERMITS = Collections.synchronizedMap(new WeakHashMap<>());

    private final DataSource pool;
    private final Spares.Opener opener;
    private final boolean isHikari;
    private final Semaphore permits;
    private final AtomicInteger waiting = new AtomicInteger();
    private volatile long movedAt;

    private OwnerLane(DataSource pool, Spares.Opener opener) {
        this.pool = pool;
        this.opener = opener;
        this.isHikari = Pools.kindOf(pool).orElseThrow().getName().equals(Spares.HIKARI);
        this.permits = PERMITS.computeIfAbsent(pool, unused -> new Semaphore(MOST_SPARES));
    }

    static Optional<OwnerLane> beside(DataSource pool) {
        return Spares.openerFor(pool).map(opener -> new OwnerLane(pool, opener));
    }

    /** Borrows from the pool itself. */
    Loan lend(Borrow ordinary) throws SQLException {
        Object hikari = isHikari ? get(pool, "getHikariPoolMXBean") : null;
        return hikari == null || Pools.isClosed(pool) ? lendInTurn(ordinary, spare -> {}) : lendBriskly(hikari);
    }

    Loan lendInTurn(Borrow ordinary, Loan.Check prepareSpare) throws SQLException {
        boolean stuck = waiting.get() > 0 && System.nanoTime() - movedAt > MILLISECONDS.toNanos(PATIENCE_MILLIS);
        Loan spare = stuck ? trySpare(new SQLException("The pool is slow to lend")) : null;
        if (spare == null) {
            try {
                return await(ordinary);
            } catch (SQLException e) {
                spare = trySpare(e);
                if (spare == null) {
                    throw e;
                }
            }
        }
        return spare.checked(prepareSpare);
    }

    private Loan await(Borrow ordinary) throws SQLException {
        if (waiting.getAndIncrement() == 0) {
            movedAt = System.nanoTime();
        }
        try {
            Loan loan = ordinary.get();
            movedAt = System.nanoTime();
            return loan;
        } finally {
            waiting.decrementAndGet();
        }
    }

    private Loan lendBriskly(Object hikari) throws SQLException {
        long deadline = System.nanoTime() + Deadline.FOR_AN_ANSWER.toNanos();
        while (true) {
            try {
                Connection pooled = (Connection) Reflection.getWithin(hikari, "getConnection", PATIENCE_MILLIS);
                return new Loan(pooled, pooled::close);
            } catch (SQLTransientConnectionException drained) {
                Loan spare = trySpare(drained);
                if (spare != null) {
                    return spare;
                }
                // A server that is up but full may yet let a connection of the pool come free.
                boolean isDown =
                        drained.getSuppressed().length > 0 && (Integer) get(hikari, "getActiveConnections") == 0;
                if (isDown || Pools.isClosed(pool) || System.nanoTime() - deadline >= 0) {
                    throw drained;
                }
            }
        }
    }

    /** Returns null if none can be had, and adds any failure to the reason for asking. */
    private @Nullable Loan trySpare(SQLException reason) {
        if (Pools.isClosed(pool) || !permits.tryAcquire()) {
            return null;
        }
        boolean lent = false;
        try {
            Loan spare = opener.open(pool);
            lent = true;
            return new Loan(spare.connection(), () -> {
                try (Undo release = permits::release) {
                    spare.close();
                }
            });
        } catch (SQLException | RuntimeException | LinkageError e) {
            reason.addSuppressed(e);
            return null;
        } finally {
            if (!lent) {
                permits.release();
            }
        }
    }
}
