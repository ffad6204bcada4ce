package dev.onceguard.redis;

/** What has to happen before a write counts as safe from a failover. */
interface ReplicaWait {

    ReplicaWait NONE = link -> {};

    /** Queues, behind the scripts, whatever {@link #await} will need to know. */
    default void queueQuestion(Link link) {}

    /**
     * Waits for what this connection has written. WAIT on any other would succeed and prove nothing.
     *
     * @throws UnsafeWriteException if a failover could lose the write
     */
    void await(Link link);
}
