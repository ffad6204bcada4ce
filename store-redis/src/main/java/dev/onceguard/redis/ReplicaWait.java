package dev.onceguard.redis;

import java.time.Duration;
import org.jspecify.annotations.Nullable;
import redis.clients.jedis.AbstractPipeline;
import redis.clients.jedis.Pipeline;
import redis.clients.jedis.Response;
import redis.clients.jedis.exceptions.JedisException;

/** How many replicas have to acknowledge a write, and how soon. */
record ReplicaWait(int replicas, Duration timeout) {

    static final ReplicaWait NONE = new ReplicaWait(0, Duration.ZERO);

    static ReplicaWait of(int replicas, Duration timeout) {
        if (replicas < 1) {
            throw new IllegalArgumentException("waitForReplicas needs at least 1 replica, but got " + replicas);
        }
        // To the server, a timeout of 0 ms means for ever.
        if (timeout.compareTo(Duration.ofMillis(1)) < 0 || timeout.compareTo(Duration.ofHours(1)) > 0) {
            throw new IllegalArgumentException(
                    "waitForReplicas needs a timeout from 1 ms to 1 hour, but got " + timeout);
        }
        return new ReplicaWait(replicas, timeout);
    }

    boolean isWanted() {
        return replicas > 0;
    }

    /** Waits for what this pipeline has written. WAIT on any other connection would succeed and prove nothing. */
    void await(AbstractPipeline written) {
        if (!(written instanceof Pipeline pipeline)) {
            throw new Unacknowledged("waitForReplicas needs a client whose pipelines keep to one connection", null);
        }
        long acknowledged;
        try {
            Response<Long> response = pipeline.waitReplicas(replicas, timeout.toMillis());
            pipeline.sync();
            acknowledged = response.get();
        } catch (JedisException e) {
            throw new Unacknowledged("The primary took the write, but did not say whether its replicas have it", e);
        }
        if (acknowledged < replicas) {
            throw new Unacknowledged(
                    acknowledged + " of " + replicas + " replicas acknowledged the write within " + timeout, null);
        }
    }

    /** The primary has the write, and a failover could lose it. */
    static final class Unacknowledged extends JedisException {

        private static final long serialVersionUID = 1L;

        Unacknowledged(String message, @Nullable Throwable cause) {
            super(message, cause);
        }
    }
}
