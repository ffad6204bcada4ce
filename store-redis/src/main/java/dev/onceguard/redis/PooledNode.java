package dev.onceguard.redis;

import static java.lang.System.Logger.Level.DEBUG;

import java.time.Duration;
import java.util.NoSuchElementException;
import java.util.function.Consumer;
import org.apache.commons.pool2.PooledObject;
import org.jspecify.annotations.Nullable;
import redis.clients.jedis.Connection;
import redis.clients.jedis.Pipeline;
import redis.clients.jedis.exceptions.JedisConnectionException;
import redis.clients.jedis.exceptions.JedisException;
import redis.clients.jedis.util.Pool;

/**
 * A server behind one of the client's pools, which by default lets a borrower wait for ever.
 *
 * <p>Each lane queues here, so that a burst does not stand at the pool ahead of an owner. An owner whom the pool keeps
 * waiting all the same gets a spare: a connection from the pool's factory, which the pool does not count. It is closed
 * after one use, because nobody closes a store.
 */
final class PooledNode implements Node {

    private static final Duration OWNERS_PATIENCE = Duration.ofMillis(100);

    /** The pool takes a wait that has run out for one without an end. */
    private static final Duration SHORTEST_WAIT = Duration.ofMillis(20);

    /** More than one, so that a silent connection does not close its lane. */
    private static final int SPARES_PER_LANE = 2;

    private final Pool<Connection> pool;
    private final Turns callers;
    private final Turns owners;
    private final Turns ownersSpares = new Turns(SPARES_PER_LANE);
    private final Turns renewals = new Turns(SPARES_PER_LANE);
    private volatile boolean drained;
    private volatile boolean failing;

    PooledNode(Pool<Connection> pool) {
        int size = pool.getMaxTotal() < 0 ? Integer.MAX_VALUE : pool.getMaxTotal();
        this.pool = pool;
        this.callers = new Turns(size);
        this.owners = new Turns(Math.max(size, SPARES_PER_LANE));
    }

    Pool<Connection> pool() {
        return pool;
    }

    /** Whether the latest call got no answer. */
    boolean isFailing() {
        return failing;
    }

    @Override
    public Link open(Deadline deadline) {
        if (deadline.isOver()) {
            throw deadline.missed("an answer", null);
        }
        Turns turns = switch (deadline.lane()) {
            case CALLERS -> callers;
            case OWNERS -> owners;
            case RENEWALS -> renewals;
        };
        turns.take(deadline);
        Consumer<Boolean> done = answered -> {
            failing = !answered;
            turns.giveBack(answered);
        };
        Lent lent;
        try {
            lent = deadline.lane() == Lane.CALLERS ? awaitPool(deadline, null) : lendToOwner(deadline);
        } catch (Throwable e) {
            done.accept(false);
            throw e;
        }
        Connection connection = lent.connection();
        return new Link(
                new Pipeline(connection),
                new TimedLoan(connection, lent.giveBack().andThen(done)));
    }

    private Lent lendToOwner(Deadline deadline) {
        boolean stillDrained = drained && !pool.isClosed() && pool.getNumActive() >= pool.getMaxTotal();
        Lent pooled = stillDrained ? null : borrow(OWNERS_PATIENCE);
        if (pooled != null) {
            return pooled;
        }
        drained = true;
        try {
            return deadline.lane() == Lane.RENEWALS ? spare() : spareInTurn(deadline);
        } catch (JedisException e) {
            // A server that takes no more clients still serves those of the pool.
            return awaitPool(deadline, e);
        }
    }

    private Lent awaitPool(Deadline deadline, @Nullable JedisException noSpare) {
        Duration wait = Duration.ofNanos(Math.max(deadline.nanosLeft(), SHORTEST_WAIT.toNanos()));
        Duration usual = pool.getMaxWaitDuration();
        Lent pooled = borrow(usual.isNegative() || usual.compareTo(wait) > 0 ? wait : usual);
        if (pooled == null) {
            throw deadline.missed("a connection", noSpare);
        }
        return pooled;
    }

    private @Nullable Lent borrow(Duration wait) {
        Connection connection;
        try {
            connection = pool.borrowObject(wait);
        } catch (NoSuchElementException e) {
            return null;
        } catch (Exception e) {
            throw translated(e);
        }
        drained = false;
        return new Lent(connection, answered -> {
            try {
                if (answered) {
                    pool.returnResource(connection);
                } else {
                    pool.returnBrokenResource(connection);
                }
            } catch (JedisException e) {
                Log.write(DEBUG, "The pool could not replace a broken connection", e);
            }
        });
    }

    private Lent spareInTurn(Deadline deadline) {
        ownersSpares.take(deadline);
        try {
            Lent spare = spare();
            return new Lent(spare.connection(), spare.giveBack().andThen(ownersSpares::giveBack));
        } catch (Throwable e) {
            ownersSpares.giveBack(false);
            throw e;
        }
    }

    private Lent spare() {
        PooledObject<Connection> spare;
        try {
            spare = pool.getFactory().makeObject();
        } catch (Exception e) {
            throw translated(e);
        }
        return new Lent(spare.getObject(), answered -> {
            try {
                pool.getFactory().destroyObject(spare);
            } catch (Exception e) {
                Log.write(DEBUG, "A spare connection did not close cleanly", e);
            }
        });
    }

    private JedisException translated(Exception failure) {
        if (pool.isClosed()) {
            // As after a failover, when the call has to go to the pool that took this one's place.
            return new JedisConnectionException("The client has closed its pool", failure);
        }
        if (failure instanceof InterruptedException e) {
            return Deadline.interrupted(e);
        }
        return failure instanceof JedisException e ? e : new JedisException("Could not connect to Redis", failure);
    }

    /** Its {@code giveBack} is told whether the connection still works. */
    private record Lent(Connection connection, Consumer<Boolean> giveBack) {}
}
