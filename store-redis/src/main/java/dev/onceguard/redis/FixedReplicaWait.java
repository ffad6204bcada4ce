package dev.onceguard.redis;

import java.time.Duration;
import redis.clients.jedis.BuilderFactory;
import redis.clients.jedis.CommandArguments;
import redis.clients.jedis.Protocol.Command;
import redis.clients.jedis.exceptions.JedisAccessControlException;

/** Waits for this many replicas, whether or not the primary has them. */
record FixedReplicaWait(int replicas, Duration timeout) implements ReplicaWait {

    FixedReplicaWait {
        if (replicas < 1) {
            throw new IllegalArgumentException("waitForReplicas needs at least 1 replica, but got " + replicas);
        }
        // To the server, a timeout of 0 ms means for ever.
        if (timeout.compareTo(Duration.ofMillis(1)) < 0 || timeout.compareTo(Duration.ofHours(1)) > 0) {
            throw new IllegalArgumentException(
                    "waitForReplicas needs a timeout from 1 ms to 1 hour, but got " + timeout);
        }
    }

    @Override
    public void await(Link link) {
        link.allowSilence(timeout);
        long acknowledged;
        try {
            acknowledged = link.ask(
                    new CommandArguments(Command.WAIT).add(replicas).add(timeout.toMillis()), BuilderFactory.LONG);
        } catch (JedisAccessControlException e) {
            throw new UnsafeWriteException(
                    "This Redis user may not wait for replicas, so a failover could lose the write. Allow WAIT:"
                            + " ACL SETUSER <user> +wait.",
                    e);
        }
        if (acknowledged < replicas) {
            throw new UnsafeWriteException(
                    acknowledged + " of " + replicas + " replicas acknowledged the write within " + timeout
                            + ", so a failover could lose it. Repair the replicas that lag, or give them longer with"
                            + " waitForReplicas.",
                    null);
        }
    }
}
