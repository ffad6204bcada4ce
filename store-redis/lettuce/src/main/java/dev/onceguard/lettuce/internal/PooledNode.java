package dev.onceguard.lettuce.internal;

import dev.onceguard.redis.internal.client.Client.Node;
import dev.onceguard.redis.internal.client.Command;
import dev.onceguard.redis.internal.client.Deadline;
import dev.onceguard.redis.internal.client.FairSemaphore;
import dev.onceguard.redis.internal.client.Session;
import io.lettuce.core.RedisException;
import java.time.Duration;
import java.util.List;

/** One server, with a share of its connections for each priority, so that none waits behind another. */
final class PooledNode implements Node {

    private static final int FOR_CALLERS = 16;
    private static final int FOR_OWNERS = 16;

    /** More than one, so that a silent connection does not close the queue. */
    private static final int FOR_RENEWALS = 2;

    static final int MOST_CONNECTIONS = FOR_CALLERS + FOR_OWNERS + FOR_RENEWALS;

    private final ConnectionPool pool;
    private final FairSemaphore callers = new FairSemaphore(FOR_CALLERS);
    private final FairSemaphore owners = new FairSemaphore(FOR_OWNERS);
    private final FairSemaphore renewals = new FairSemaphore(FOR_RENEWALS);
    private volatile boolean failing;

    PooledNode(ConnectionPool pool) {
        this.pool = pool;
    }

    ConnectionPool pool() {
        return pool;
    }

    /** Whether the latest call got no answer. */
    boolean isFailing() {
        return failing;
    }

    @Override
    public Session open(Deadline deadline) {
        FairSemaphore queue = switch (deadline.priority()) {
            case CALLERS -> callers;
            case OWNERS -> owners;
            case RENEWALS -> renewals;
        };
        try {
            if (deadline.isOver() || !queue.acquire(deadline)) {
                throw new RedisException(deadline.missed("a connection"));
            }
        } catch (InterruptedException e) {
            throw LettuceClient.interrupted(e);
        }
        try {
            return new Loan(pool.borrow(), queue);
        } catch (Throwable e) {
            failing = true;
            queue.release(false);
            throw e;
        }
    }

    private final class Loan implements Session {

        private final Connection connection;
        private final FairSemaphore queue;

        Loan(Connection connection, FairSemaphore queue) {
            this.connection = connection;
            this.queue = queue;
        }

        @Override
        public List<Object> send(List<Command> commands, Duration mayBlock) {
            try {
                return connection.send(commands, mayBlock);
            } catch (RuntimeException e) {
                // What silenced this one has likely silenced the idle ones too.
                pool.clear();
                throw e;
            }
        }

        @Override
        public void discard() {
            connection.close();
        }

        @Override
        public void close() {
            boolean answered = connection.isOpen();
            failing = !answered;
            pool.giveBack(connection);
            queue.release(answered);
        }
    }
}
