package dev.onceguard.store;

import java.time.Duration;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** A decorator around the pinned or joined form of its store. */
final class Retargeted implements IdempotencyStore {

    private final ForwardingIdempotencyStore decorator;
    private final IdempotencyStore target;

    Retargeted(ForwardingIdempotencyStore decorator, IdempotencyStore target) {
        this.decorator = decorator;
        this.target = target;
    }

    @Override
    public ClaimResult claim(Claim claim) {
        return decorator.callWith(target, claim, () -> decorator.claim(claim));
    }

    @Override
    public boolean complete(Ownership owner, byte[] result) {
        return decorator.callWith(target, owner, () -> decorator.complete(owner, result));
    }

    @Override
    public boolean fail(Ownership owner) {
        return decorator.callWith(target, owner, () -> decorator.fail(owner));
    }

    @Override
    public boolean renew(Ownership owner, byte @Nullable [] steps) {
        return decorator.callWith(target, owner, () -> decorator.renew(owner, steps));
    }

    @Override
    public Optional<StoredRecord> find(RecordId id) {
        return decorator.callWith(target, id, () -> decorator.find(id));
    }

    @Override
    public Removal remove(RecordId id) {
        return decorator.callWith(target, id, () -> decorator.remove(id));
    }

    @Override
    public int purgeExpired(int limit) {
        return decorator.callWith(target, () -> decorator.purgeExpired(limit));
    }

    @Override
    public List<ClaimResult> claimAll(List<Claim> claims) {
        return decorator.callWith(target, claims, () -> decorator.claimAll(claims));
    }

    @Override
    public List<Boolean> completeAll(List<Completion> completions) {
        return decorator.callWith(target, completions, () -> decorator.completeAll(completions));
    }

    @Override
    public List<Boolean> failAll(List<Ownership> owners) {
        return decorator.callWith(target, owners, () -> decorator.failAll(owners));
    }

    @Override
    public List<Renewal> renewAll(List<Ownership> owners) {
        return decorator.callWith(target, owners, () -> decorator.renewAll(owners));
    }

    @Override
    public List<StoredRecord> unfinished(Duration olderThan, int limit) {
        return decorator.callWith(target, () -> decorator.unfinished(olderThan, limit));
    }

    @Override
    public Backlog backlog() {
        return decorator.callWith(target, () -> decorator.backlog());
    }

    @Override
    public long eraseResults(byte[] scopePrefix, byte[] replacement) {
        return decorator.callWith(target, scopePrefix, () -> decorator.eraseResults(scopePrefix, replacement));
    }

    @Override
    public <T> Optional<T> unwrap(Class<T> type) {
        return target.unwrap(type);
    }

    @Override
    public boolean joinsTransaction() {
        return decorator.callWith(target, () -> decorator.joinsTransaction());
    }
}
