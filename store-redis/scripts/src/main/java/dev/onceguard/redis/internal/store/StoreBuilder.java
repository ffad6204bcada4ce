package dev.onceguard.redis.internal.store;

import static java.util.Objects.requireNonNull;

import java.time.Duration;
import org.jspecify.annotations.Nullable;

/**
 * The settings of a store on any client. Each client's public builder extends it, and adds only {@code build()}.
 *
 * @param <B> that builder
 */
public abstract class StoreBuilder<B extends StoreBuilder<B>> {

    String keyPrefix = "onceguard:";
    boolean rerunsAfterEviction;
    boolean rerunsAfterRestart;
    private boolean rerunsAfterFailover;
    private int replicas;
    private @Nullable Duration replicaTimeout;

    protected StoreBuilder() {}

    /**
     * Sets what every key begins with. Stores with different prefixes share no records. It may not contain an
     * opening brace, which could pin all keys to one slot of a cluster. The default is {@code onceguard:}.
     */
    public B keyPrefix(String keyPrefix) {
        this.keyPrefix = requireNonNull(keyPrefix, "keyPrefix");
        return self();
    }

    /**
     * Makes writes wait for a fixed number of replicas, even on a primary that has fewer. If too few acknowledge in
     * time, a claimed operation does not run, and the guard keeps trying to record a finished one. A failover to a
     * replica that is not among them can lose the write. By default, writes wait up to a second for all the
     * replicas that the primary has.
     *
     * @param replicas how many replicas of the key's primary have to acknowledge, at least 1
     * @param timeout from 1 ms to 1 hour; keep it below the client's own timeout, which also ends the wait
     */
    public B waitForReplicas(int replicas, Duration timeout) {
        this.replicas = replicas;
        this.replicaTimeout = requireNonNull(timeout, "timeout");
        return self();
    }

    /**
     * Lets operations start on a server that may evict records, or that hides its policy. A key whose record is
     * evicted <b>runs again</b>. By default such a server is refused.
     */
    public B acceptRerunsAfterEviction() {
        this.rerunsAfterEviction = true;
        return self();
    }

    /**
     * Lets operations start on a server that does not sync each write to an append-only file. After it crashes or restarts, a key whose record
     * it has lost <b>runs again</b>. By default such a server is refused, unless it is a managed one with a replica.
     */
    public B acceptRerunsAfterRestart() {
        this.rerunsAfterRestart = true;
        return self();
    }

    /**
     * Waits for no replica. After a failover, a key whose record had not reached the new primary <b>runs again</b>.
     */
    public B acceptRerunsAfterFailover() {
        this.rerunsAfterFailover = true;
        return self();
    }

    /** For a client that switches between databases by itself, and is refused otherwise. */
    protected final boolean acceptsRerunsAfterFailover() {
        return rerunsAfterFailover;
    }

    ReplicaWait replicaWait() {
        return ReplicaWait.of(rerunsAfterFailover, replicas, replicaTimeout);
    }

    @SuppressWarnings("unchecked") // Each subclass names itself as B.
    private B self() {
        return (B) this;
    }
}
