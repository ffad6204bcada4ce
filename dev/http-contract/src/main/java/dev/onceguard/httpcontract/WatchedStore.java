package dev.onceguard.httpcontract;

import dev.onceguard.cache.CaffeineIdempotencyStore;
import dev.onceguard.store.Claim;
import dev.onceguard.store.ClaimResult;
import dev.onceguard.store.IdempotencyStore;
import dev.onceguard.store.Ownership;
import dev.onceguard.store.RecordId;
import dev.onceguard.store.Removal;
import dev.onceguard.store.StoredRecord;
import java.time.Duration;
import java.time.Instant;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.BooleanSupplier;

/** The Caffeine store on a test's clock, which a test can watch, hold up and break. */
public class WatchedStore implements IdempotencyStore {
    private final AtomicReference<Instant> now = new AtomicReference<>(Instant.parse("2030-01-01T00:00:00Z"));
    private final IdempotencyStore store =
            CaffeineIdempotencyStore.builder().clock(now::get).build();
    private final CompletableFuture<Void> ending = new CompletableFuture<>();
    private final CompletableFuture<Void> ended = new CompletableFuture<>();
    private volatile CompletableFuture<Void> gate = CompletableFuture.completedFuture(null);

    public volatile boolean down;
    public volatile Claim lastClaim;
    public volatile byte[] lastResult;

    public static void await(CompletableFuture<?> event) {
        event.copy()
                .orTimeout(Connection.PATIENCE.toSeconds(), TimeUnit.SECONDS)
                .join();
    }

    public void advance(Duration time) {
        now.updateAndGet(before -> before.plus(time));
    }

    /** Makes complete and fail wait for {@link #release}. */
    public void hold() {
        gate = new CompletableFuture<>();
    }

    public void release() {
        gate.complete(null);
    }

    /** A view that commits each completion at once. */
    public IdempotencyStore joined() {
        return new WatchedStore() {
            @Override
            public boolean joinsTransaction() {
                return true;
            }

            @Override
            public boolean complete(Ownership owner, byte[] result) {
                return WatchedStore.this.complete(owner, result);
            }
        };
    }

    public boolean isEnding() {
        return ending.isDone();
    }

    /** Waits until the first attempt has completed or failed. */
    public void awaitEnd() {
        await(ended);
    }

    @Override
    public ClaimResult claim(Claim claim) {
        requireUp();
        lastClaim = claim;
        return store.claim(claim);
    }

    @Override
    public boolean complete(Ownership owner, byte[] result) {
        lastResult = result;
        return end(() -> store.complete(owner, result));
    }

    @Override
    public boolean fail(Ownership owner) {
        return end(() -> store.fail(owner));
    }

    @Override
    public boolean renew(Ownership owner, byte[] steps) {
        return store.renew(owner, steps);
    }

    @Override
    public Optional<StoredRecord> find(RecordId id) {
        return store.find(id);
    }

    @Override
    public Removal remove(RecordId id) {
        return store.remove(id);
    }

    @Override
    public int purgeExpired(int limit) {
        return store.purgeExpired(limit);
    }

    private boolean end(BooleanSupplier write) {
        requireUp();
        ending.complete(null);
        await(gate);
        boolean accepted = write.getAsBoolean();
        ended.complete(null);
        return accepted;
    }

    private void requireUp() {
        if (down) {
            throw new IllegalStateException("db.internal refused the connection");
        }
    }
}
