package dev.onceguard.redis;

import static java.util.Objects.requireNonNull;

import dev.onceguard.redis.internal.jedis.JedisClient;
import dev.onceguard.redis.internal.store.ReplicaWait;
import dev.onceguard.redis.internal.store.ScriptStore;
import dev.onceguard.store.Claim;
import dev.onceguard.store.ClaimResult;
import dev.onceguard.store.Completion;
import dev.onceguard.store.IdempotencyStore;
import dev.onceguard.store.Ownership;
import dev.onceguard.store.RecordId;
import dev.onceguard.store.Removal;
import dev.onceguard.store.StoredRecord;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import redis.clients.jedis.MultiDbClient;
import redis.clients.jedis.UnifiedJedis;

/**
 * Keeps records in Redis or Valkey, on one node or a cluster. Thread-safe.
 *
 * <p>Each record is one key, and each step is one Lua script on the server's clock. The server drops expired records by
 * itself. No operation starts on a server that may evict, or before the primary's replicas have its claim. What a restart
 * keeps is up to the server's persistence. Needs Redis 6.2 or later, or Valkey.
 *
 * <p>A call to a server that hangs ends within seconds. Renewals and results get past a full pool, on up to four spare
 * connections to each server.
 *
 * <p>The store does not connect until it is used, and never closes the client. A key pre-processor on the client is not
 * applied: keep applications apart with {@link Builder#keyPrefix}.
 */
public final class RedisIdempotencyStore implements IdempotencyStore {

    private final ScriptStore store;

    private RedisIdempotencyStore(ScriptStore store) {
        this.store = store;
    }

    /** Returns a store with the default settings on a single-node, Sentinel or cluster client. */
    public static RedisIdempotencyStore create(UnifiedJedis jedis) {
        return builder(jedis).build();
    }

    /** Starts a store on a single-node, Sentinel or cluster client. */
    public static Builder builder(UnifiedJedis jedis) {
        return new Builder(requireNonNull(jedis, "jedis"));
    }

    /**
     * Asks the servers now what the first claim would, so that an application can refuse to start. A server that is out
     * of reach is no error: claims check their server anyway.
     *
     * @throws IllegalStateException if a server may evict records, or does not say
     */
    public void checkEviction() {
        store.checkEviction();
    }

    @Override
    public ClaimResult claim(Claim claim) {
        return store.claim(claim);
    }

    @Override
    public boolean complete(Ownership owner, byte[] result) {
        return store.complete(owner, result);
    }

    @Override
    public boolean fail(Ownership owner) {
        return store.fail(owner);
    }

    @Override
    public boolean renew(Ownership owner, byte @Nullable [] steps) {
        return store.renew(owner, steps);
    }

    /** Sends all the steps only if the record lacks earlier ones, as it may after a failover. */
    @Override
    public boolean extendSteps(Ownership owner, byte[] steps, int stored) {
        return store.extendSteps(owner, steps, stored);
    }

    @Override
    public Optional<StoredRecord> find(RecordId id) {
        return store.find(id);
    }

    @Override
    public Removal remove(RecordId id) {
        return store.remove(id);
    }

    /** Returns 0, since the server drops expired records by itself. */
    @Override
    public int purgeExpired(int limit) {
        return store.purgeExpired(limit);
    }

    @Override
    public List<ClaimResult> claimAll(List<Claim> claims) {
        return store.claimAll(claims);
    }

    @Override
    public List<Boolean> completeAll(List<Completion> completions) {
        return store.completeAll(completions);
    }

    @Override
    public List<Boolean> failAll(List<Ownership> owners) {
        return store.failAll(owners);
    }

    @Override
    public List<Renewal> renewAll(List<Ownership> owners) {
        return store.renewAll(owners);
    }

    /** Scans every primary, so it takes time in proportion to all their keys. Steps are left out. */
    @Override
    public List<StoredRecord> unfinished(Duration olderThan, int limit) {
        return store.unfinished(olderThan, limit);
    }

    /** Scans every primary, so it takes time in proportion to all their keys. */
    @Override
    public Backlog backlog() {
        return store.backlog();
    }

    /** Scans every primary, so it takes time in proportion to all their keys. */
    @Override
    public long eraseResults(byte[] scopePrefix, byte[] replacement) {
        return store.eraseResults(scopePrefix, replacement);
    }

    /** Collects a store's settings. Not thread-safe. */
    public static final class Builder {

        private final UnifiedJedis jedis;
        private String keyPrefix = "onceguard:";
        private int replicas;
        private @Nullable Duration replicaTimeout;
        private boolean rerunsAfterEviction;
        private boolean rerunsAfterFailover;

        private Builder(UnifiedJedis jedis) {
            this.jedis = jedis;
        }

        /**
         * Sets what every key begins with. Stores with different prefixes share no records. It may not contain an
         * opening brace, which could pin all keys to one slot of a cluster. The default is {@code onceguard:}.
         */
        public Builder keyPrefix(String keyPrefix) {
            this.keyPrefix = requireNonNull(keyPrefix, "keyPrefix");
            return this;
        }

        /**
         * Makes writes wait for a fixed number of replicas, even on a primary that has fewer. If too few acknowledge in
         * time, a claimed operation does not run, and the guard keeps trying to record a finished one. A failover to a
         * replica that is not among them can lose the write. By default, writes wait up to a second for all the
         * replicas that the primary has.
         *
         * @param replicas how many replicas of the key's primary have to acknowledge, at least 1
         * @param timeout from 1 ms to 1 hour; keep it below the client's socket timeout, which also ends the wait
         */
        public Builder waitForReplicas(int replicas, Duration timeout) {
            this.replicas = replicas;
            this.replicaTimeout = requireNonNull(timeout, "timeout");
            return this;
        }

        /**
         * Lets operations start on a server that may evict records, or that hides its policy. A key whose record is
         * evicted <b>runs again</b>. By default such a server is refused.
         */
        public Builder acceptRerunsAfterEviction() {
            this.rerunsAfterEviction = true;
            return this;
        }

        /**
         * Waits for no replica. After a failover, a key whose record had not reached the new primary <b>runs again</b>.
         */
        public Builder acceptRerunsAfterFailover() {
            this.rerunsAfterFailover = true;
            return this;
        }

        /**
         * Returns the store, without connecting.
         *
         * @throws IllegalArgumentException if a setting is out of its range, or does not go with another or the client
         */
        public RedisIdempotencyStore build() {
            if (jedis instanceof MultiDbClient && !rerunsAfterFailover) {
                throw new IllegalArgumentException("A MultiDbClient switches to a database that may lack the latest"
                        + " records, so their operations could run again. Give the store a client of one database, or"
                        + " build it with acceptRerunsAfterFailover().");
            }
            ReplicaWait wait = ReplicaWait.of(rerunsAfterFailover, replicas, replicaTimeout);
            return new RedisIdempotencyStore(
                    new ScriptStore(JedisClient.of(jedis), keyPrefix, !rerunsAfterEviction, wait));
        }
    }
}
