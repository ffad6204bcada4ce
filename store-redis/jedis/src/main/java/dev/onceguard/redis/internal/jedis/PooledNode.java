package dev.onceguard.redis.internal.jedis;

import static java.lang.System.Logger.Level.DEBUG;

import dev.onceguard.internal.Log;
import dev.onceguard.redis.internal.client.Client.Node;
import dev.onceguard.redis.internal.client.Deadline;
import dev.onceguard.redis.internal.client.Deadline.Priority;
import dev.onceguard.redis.internal.client.FairSemaphore;
import dev.onceguard.redis.internal.client.Session;
import java.time.Duration;
import java.util.NoSuchElementException;
import java.util.function.Consumer;
import org.apache.commons.pool2.PooledObject;
import org.jspecify.annotations.Nullable;
import redis.clients.jedis.Connection;
import redis.clients.jedis.exceptions.JedisConnectionException;
import redis.clients.jedis.exceptions.JedisException;
import redis.clients.jedis.util.Pool;

/**
 * A server behind one of the client's pools, which by default lets a borrower wait for ever.
 *
 * <p>Each priority queues here, so that a burst does not stand at the pool ahead of an owner. An owner whom the pool keeps
 * waiting all the same gets a spare: a connection from the pool's factory, which the pool does not count. It is closed
 * after one use, because nobody closes a store.
 */
final class PooledNode implements Node {

    private static final Duration WAIT_BEFORE_A_SPARE = Duration.ofMillis(100);

    /** The pool takes a wait that has run out for one without an end. */
    private static final Duration SHORTEST_WAIT = Duration.ofMillis(20);

    /** More than one, so that a silent connection does not close its queue. */
    private static final int SPARES_PER_QUEUE = 2;

    private final Pool<Connection> pool;
    private final FairSemaphore callers;
    private final FairSemaphore owners;
    private final FairSemaphore ownersSpares = new FairSemaphore(SPARES_PER_QUEUE);
    private final FairSemaphore renewals = new FairSemaphore(SPARES_PER_QUEUE);
    private volatile boolean drained;
    private volatile boolean failing;

    PooledNode(Pool<Connection> pool) {
        int size = pool.getMaxTotal() < 0 ? Integer.MAX_VALUE : pool.getMaxTotal();
        this.pool = pool;
        this.callers = new FairSemaphore(size);
        this.owners = new FairSemaphore(Math.max(size, SPARES_PER_QUEUE));
    }

    Pool<Connection> pool() {
        return pool;
    }

    /** Whether the latest call got no answer. */
    boolean isFailing() {
        return failing;
    }

    @Override
    public Session open(Deadline deadline) {
        if (deadline.isOver()) {
            throw new JedisException(deadline.missed("an answer"));
        }
        FairSemaphore queue = switch (deadline.priority()) {
            case CALLERS -> callers;
            case OWNERS -> owners;
            case RENEWALS -> renewals;
        };
        acquire(queue, deadline);
        Consumer<Boolean> done = answered -> {
            failing = !answered;
            queue.release(answered);
        };
        try {
            return deadline.priority() == Priority.CALLERS ? awaitPool(deadline, null, done) : forOwner(deadline, done);
        } catch (Throwable e) {
            done.accept(false);
            throw e;
        }
    }

    private static void acquire(FairSemaphore queue, Deadline deadline) {
        try {
            if (!queue.acquire(deadline)) {
                throw new JedisException(deadline.missed("a connection"));
            }
        } catch (InterruptedException e) {
            throw JedisClient.interrupted(e);
        }
    }

    private Session forOwner(Deadline deadline, Consumer<Boolean> done) {
        boolean stillDrained = drained && !pool.isClosed() && pool.getNumActive() >= pool.getMaxTotal();
        Session pooled = stillDrained ? null : borrow(WAIT_BEFORE_A_SPARE, done);
        if (pooled != null) {
            return pooled;
        }
        drained = true;
        try {
            return deadline.priority() == Priority.RENEWALS ? spare(done) : queueForSpare(deadline, done);
        } catch (JedisException e) {
            // A server that takes no more clients still serves those of the pool.
            return awaitPool(deadline, e, done);
        }
    }

    private Session awaitPool(Deadline deadline, @Nullable JedisException noSpare, Consumer<Boolean> done) {
        Duration wait = Duration.ofNanos(Math.max(deadline.nanosLeft(), SHORTEST_WAIT.toNanos()));
        Duration usual = pool.getMaxWaitDuration();
        Session pooled = borrow(usual.isNegative() || usual.compareTo(wait) > 0 ? wait : usual, done);
        if (pooled == null) {
            throw new JedisException(deadline.missed("a connection"), noSpare);
        }
        return pooled;
    }

    private @Nullable Session borrow(Duration wait, Consumer<Boolean> done) {
        Connection connection;
        try {
            connection = pool.borrowObject(wait);
        } catch (NoSuchElementException e) {
            return null;
        } catch (Exception e) {
            throw translated(e);
        }
        drained = false;
        return new TimedSession(connection, answered -> {
            try {
                if (answered) {
                    pool.returnResource(connection);
                } else {
                    pool.returnBrokenResource(connection);
                }
            } catch (JedisException e) {
                Log.write(DEBUG, "The pool could not replace a broken connection", e);
            } finally {
                done.accept(answered);
            }
        });
    }

    private Session queueForSpare(Deadline deadline, Consumer<Boolean> done) {
        acquire(ownersSpares, deadline);
        try {
            return spare(done.andThen(ownersSpares::release));
        } catch (Throwable e) {
            ownersSpares.release(false);
            throw e;
        }
    }

    private Session spare(Consumer<Boolean> done) {
        PooledObject<Connection> spare;
        try {
            spare = pool.getFactory().makeObject();
        } catch (Exception e) {
            throw translated(e);
        }
        return new TimedSession(spare.getObject(), answered -> {
            try {
                pool.getFactory().destroyObject(spare);
            } catch (Exception e) {
                Log.write(DEBUG, "A spare connection did not close cleanly", e);
            } finally {
                done.accept(answered);
            }
        });
    }

    private JedisException translated(Exception failure) {
        if (pool.isClosed()) {
            // As after a failover, when the call has to go to the pool that took this one's place.
            return new JedisConnectionException("The client has closed its pool", failure);
        }
        if (failure instanceof InterruptedException e) {
            return JedisClient.interrupted(e);
        }
        return failure instanceof JedisException e ? e : new JedisException("Could not connect to Redis", failure);
    }
}
