package dev.onceguard.redis;

import static java.lang.System.Logger.Level.DEBUG;
import static java.util.Comparator.comparing;
import static java.util.Objects.requireNonNull;

import dev.onceguard.store.Claim;
import dev.onceguard.store.ClaimResult;
import dev.onceguard.store.Completion;
import dev.onceguard.store.IdempotencyStore;
import dev.onceguard.store.Ownership;
import dev.onceguard.store.RecordId;
import dev.onceguard.store.Removal;
import dev.onceguard.store.StoredRecord;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.TreeSet;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import redis.clients.jedis.MultiDbClient;
import redis.clients.jedis.UnifiedJedis;
import redis.clients.jedis.exceptions.JedisException;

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

    private final Keys keys;
    private final EvictionCheck evictionCheck;
    private final ScriptRunner runner;
    private final RecordScan scan;

    private RedisIdempotencyStore(UnifiedJedis jedis, Keys keys, boolean refuseEviction, ReplicaWait replicaWait) {
        Topology topology = Topology.of(jedis);
        this.keys = keys;
        this.evictionCheck = new EvictionCheck(topology, refuseEviction);
        this.runner = new ScriptRunner(topology, new Exchange(evictionCheck, replicaWait));
        this.scan = new RecordScan(topology, keys, runner);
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
        try {
            evictionCheck.askAllNodes();
        } catch (JedisException e) {
            Log.write(DEBUG, "No server could be asked for its eviction policy", e);
        }
    }

    @Override
    public ClaimResult claim(Claim claim) {
        evictionCheck.beforeClaims();
        try {
            return Replies.claimResult(runner.run(claimCall(claim)));
        } catch (UnsafeWriteException e) {
            throw withdraw(List.of(claim), e);
        }
    }

    @Override
    public boolean complete(Ownership owner, byte[] result) {
        return Replies.accepted(runner.run(completeCall(owner, result)));
    }

    @Override
    public boolean fail(Ownership owner) {
        return Replies.accepted(runner.run(failCall(owner)));
    }

    @Override
    public boolean renew(Ownership owner, byte @Nullable [] steps) {
        return Replies.accepted(
                runner.run(steps == null ? renewCall(owner) : renewCall(owner).with(steps)));
    }

    /** Sends all the steps only if the record lacks earlier ones, as it may after a failover. */
    @Override
    public boolean extendSteps(Ownership owner, byte[] steps, int stored) {
        Object reply = runner.run(extendCall(owner, steps, stored));
        return Replies.accepted(Replies.lacksEarlierSteps(reply) ? runner.run(extendCall(owner, steps, 0)) : reply);
    }

    @Override
    public Optional<StoredRecord> find(RecordId id) {
        return Replies.record(id, runner.run(call(Script.FIND, id)));
    }

    @Override
    public Removal remove(RecordId id) {
        return Replies.removal(runner.run(call(Script.REMOVE, id)));
    }

    /** Returns 0, since the server drops expired records by itself. */
    @Override
    public int purgeExpired(int limit) {
        return 0;
    }

    @Override
    public List<ClaimResult> claimAll(List<Claim> claims) {
        evictionCheck.beforeClaims();
        try {
            return runAll(claims, this::claimCall, Replies::claimResult);
        } catch (RuntimeException e) {
            throw withdraw(claims, e);
        }
    }

    @Override
    public List<Boolean> completeAll(List<Completion> completions) {
        return runAll(completions, each -> completeCall(each.owner(), each.result()), Replies::accepted);
    }

    @Override
    public List<Boolean> failAll(List<Ownership> owners) {
        return runAll(owners, this::failCall, Replies::accepted);
    }

    @Override
    public List<Renewal> renewAll(List<Ownership> owners) {
        List<Object> replies =
                runner.tryEach(owners.stream().map(this::renewCall).toList());
        if (!replies.isEmpty() && replies.stream().allMatch(RuntimeException.class::isInstance)) {
            throw (RuntimeException) replies.get(0);
        }
        return replies.stream()
                .map(reply -> reply instanceof RuntimeException
                        ? Renewal.SKIPPED
                        : Replies.accepted(reply) ? Renewal.RENEWED : Renewal.LOST)
                .toList();
    }

    /** Scans every primary, so it takes time in proportion to all their keys. Steps are left out. */
    @Override
    public List<StoredRecord> unfinished(Duration olderThan, int limit) {
        TreeSet<StoredRecord> earliest =
                new TreeSet<>(comparing(StoredRecord::startedAt).thenComparing(StoredRecord::id));
        scan.forEach(id -> call(Script.UNFINISHED, id).with(olderThan), (id, reply) -> {
            Replies.record(id, reply).ifPresent(earliest::add);
            if (earliest.size() > limit) {
                earliest.pollLast();
            }
        });
        return List.copyOf(earliest);
    }

    /** Scans every primary, so it takes time in proportion to all their keys. */
    @Override
    public long eraseResults(byte[] scopePrefix, byte[] replacement) {
        AtomicLong erased = new AtomicLong();
        scan.forEach(
                id -> call(Script.ERASE, id).with(scopePrefix).with(replacement),
                (id, reply) -> erased.addAndGet(Replies.accepted(reply) ? 1 : 0));
        return erased.get();
    }

    /** Frees whichever of these claims won. Their caller gets an exception, and its retry would wait out the lease. */
    private RuntimeException withdraw(List<Claim> claims, RuntimeException reason) {
        try {
            failAll(claims.stream().map(Claim::owner).toList());
        } catch (RuntimeException e) {
            reason.addSuppressed(e);
        }
        return reason;
    }

    private <T, R> List<R> runAll(List<T> items, Function<T, ScriptCall> call, Function<Object, R> reader) {
        return runner.runAll(items.stream().map(call).toList()).stream()
                .map(reader)
                .toList();
    }

    private ScriptCall claimCall(Claim claim) {
        Ownership owner = claim.owner();
        return call(Script.CLAIM, owner)
                .with(owner.lease())
                .with(owner.retention())
                .with(claim.fingerprint())
                .with(claim.scope())
                .with(claim.key());
    }

    private ScriptCall completeCall(Ownership owner, byte[] result) {
        return call(Script.COMPLETE, owner).with(owner.retention()).with(result);
    }

    private ScriptCall failCall(Ownership owner) {
        return call(Script.FAIL, owner).with(owner.retention());
    }

    private ScriptCall renewCall(Ownership owner) {
        return call(Script.RENEW, owner).with(owner.lease()).with(owner.retention());
    }

    private ScriptCall extendCall(Ownership owner, byte[] steps, int stored) {
        return call(Script.EXTEND, owner)
                .with(owner.lease())
                .with(owner.retention())
                .with(stored)
                .with(Arrays.copyOfRange(steps, stored, steps.length));
    }

    private ScriptCall call(Script script, Ownership owner) {
        return call(script, owner.id()).withToken(owner.token());
    }

    private ScriptCall call(Script script, RecordId id) {
        return new ScriptCall(script, keys.of(id));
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
            return new RedisIdempotencyStore(jedis, new Keys(keyPrefix), !rerunsAfterEviction, replicaWait());
        }

        private ReplicaWait replicaWait() {
            if (rerunsAfterFailover) {
                if (replicaTimeout != null) {
                    throw new IllegalArgumentException(
                            "acceptRerunsAfterFailover() waits for no replica, so remove it or waitForReplicas");
                }
                return ReplicaWait.NONE;
            }
            if (jedis instanceof MultiDbClient) {
                throw new IllegalArgumentException("A MultiDbClient switches to a database that may lack the latest"
                        + " records, so their operations could run again. Give the store a client of one database, or"
                        + " build it with acceptRerunsAfterFailover().");
            }
            return replicaTimeout == null ? new ConnectedReplicaWait() : new FixedReplicaWait(replicas, replicaTimeout);
        }
    }
}
