package dev.onceguard.redis;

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
import java.util.List;
import java.util.Optional;
import java.util.TreeSet;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import redis.clients.jedis.UnifiedJedis;

/**
 * Keeps records in Redis or Valkey, on one node or a cluster. Thread-safe.
 *
 * <p>Each record is one key, and each step is one Lua script on the server's clock. The server drops expired records by
 * itself. A record that the server loses, to eviction, a restart or a failover, lets its operation run again: set
 * {@code maxmemory-policy noeviction}, turn on persistence, and see {@link Builder#waitForReplicas}.
 *
 * <p>The store does not connect until it is used, and never closes the client. A key pre-processor on the client is not
 * applied: keep applications apart with {@link Builder#keyPrefix}.
 */
public final class RedisIdempotencyStore implements IdempotencyStore {

    private final Keys keys;
    private final ScriptRunner runner;
    private final RecordScan scan;

    private RedisIdempotencyStore(UnifiedJedis jedis, Keys keys, ReplicaWait replicaWait) {
        Topology topology = Topology.of(jedis);
        this.keys = keys;
        this.runner = new ScriptRunner(jedis, topology, replicaWait);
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

    @Override
    public ClaimResult claim(Claim claim) {
        try {
            return Replies.claimResult(runner.run(claimCall(claim)));
        } catch (ReplicaWait.Unacknowledged e) {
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
         * Makes each claim, renewal and completion wait until replicas have it. If too few acknowledge in time, a
         * claimed operation does not run, and the guard keeps trying to record a finished one. This makes it less
         * likely that a failover loses a record, and does not rule it out. By default nothing waits.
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
         * Returns the store, without connecting.
         *
         * @throws IllegalArgumentException if a setting is out of its range
         */
        public RedisIdempotencyStore build() {
            ReplicaWait wait = replicaTimeout == null ? ReplicaWait.NONE : ReplicaWait.of(replicas, replicaTimeout);
            return new RedisIdempotencyStore(jedis, new Keys(keyPrefix), wait);
        }
    }
}
