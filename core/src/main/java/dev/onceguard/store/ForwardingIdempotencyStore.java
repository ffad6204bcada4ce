package dev.onceguard.store;

import static java.util.Objects.requireNonNull;

import java.lang.ref.WeakReference;
import java.time.Duration;
import java.util.Collections;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.WeakHashMap;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * The base for a decorator. Each method goes to the method of the same name, so a batch stays a batch, and the store keeps
 * its scans, its tenants and its transactions. Steps always pass through {@link #renew}, whole.
 *
 * <p>The decorator also sees the calls that run in a transaction or on a tenant's database. For those, {@code super} leads to
 * that transaction or database: on the thread on which the decorator was called, and on any other if it is given the very
 * arguments that the decorator got.
 */
public abstract class ForwardingIdempotencyStore implements IdempotencyStore {

    private final IdempotencyStore delegate;

    /** Takes the place of the delegate during a call, so that a subclass need not know how to copy itself. */
    @SuppressWarnings("ThreadLocalUsage") // Decorators nest, and each has its own target.
    private final ThreadLocal<IdempotencyStore> target = new ThreadLocal<>();

    /** The targets of the calls under way, by their first argument, for a decorator that hands calls to another thread. */
    private final Map<Object, IdempotencyStore> underWay = Collections.synchronizedMap(new IdentityHashMap<>());

    /** The guard tells databases apart by the identity of their pinned stores. */
    private final Map<IdempotencyStore, WeakReference<IdempotencyStore>> pinned = new WeakHashMap<>();

    /** Decorates this store. */
    protected ForwardingIdempotencyStore(IdempotencyStore delegate) {
        this.delegate = requireNonNull(delegate, "delegate");
    }

    /** Returns the store that the current call goes on to. */
    protected final IdempotencyStore delegate() {
        IdempotencyStore current = target.get();
        return current != null ? current : delegate;
    }

    private IdempotencyStore delegateFor(Object argument) {
        IdempotencyStore current = target.get();
        return current != null ? current : underWay.getOrDefault(argument, delegate);
    }

    @Override
    public ClaimResult claim(Claim claim) {
        return delegateFor(claim).claim(claim);
    }

    @Override
    public boolean complete(Ownership owner, byte[] result) {
        return delegateFor(owner).complete(owner, result);
    }

    @Override
    public boolean fail(Ownership owner) {
        return delegateFor(owner).fail(owner);
    }

    @Override
    public boolean renew(Ownership owner, byte @Nullable [] steps) {
        return delegateFor(owner).renew(owner, steps);
    }

    @Override
    public Optional<StoredRecord> find(RecordId id) {
        return delegateFor(id).find(id);
    }

    @Override
    public Removal remove(RecordId id) {
        return delegateFor(id).remove(id);
    }

    @Override
    public int purgeExpired(int limit) {
        return delegate().purgeExpired(limit);
    }

    @Override
    public List<ClaimResult> claimAll(List<Claim> claims) {
        return delegateFor(claims).claimAll(claims);
    }

    @Override
    public List<Boolean> completeAll(List<Completion> completions) {
        return delegateFor(completions).completeAll(completions);
    }

    @Override
    public List<Boolean> failAll(List<Ownership> owners) {
        return delegateFor(owners).failAll(owners);
    }

    @Override
    public List<Renewal> renewAll(List<Ownership> owners) {
        return delegateFor(owners).renewAll(owners);
    }

    @Override
    public List<StoredRecord> unfinished(Duration olderThan, int limit) {
        return delegate().unfinished(olderThan, limit);
    }

    @Override
    public Backlog backlog() {
        return delegate().backlog();
    }

    @Override
    public long eraseResults(byte[] scopePrefix, byte[] replacement) {
        return delegateFor(scopePrefix).eraseResults(scopePrefix, replacement);
    }

    @Override
    public boolean joinsTransaction() {
        return delegate().joinsTransaction();
    }

    @Override
    public final IdempotencyStore pinned() {
        return around(delegate.pinned());
    }

    @Override
    public final Supplier<IdempotencyStore> pinLater() {
        Supplier<IdempotencyStore> pinned = delegate.pinLater();
        return () -> around(pinned.get());
    }

    @Override
    public final List<IdempotencyStore> databases() {
        return delegate.databases().stream().map(this::around).toList();
    }

    private IdempotencyStore around(IdempotencyStore inner) {
        if (inner == delegate) {
            return this;
        }
        synchronized (pinned) {
            WeakReference<IdempotencyStore> known = pinned.get(inner);
            IdempotencyStore view = known == null ? null : known.get();
            if (view == null) {
                view = new Retargeted(this, inner);
                pinned.put(inner, new WeakReference<>(view));
            }
            return view;
        }
    }

    @Override
    public final Optional<IdempotencyStore> tryJoining(Object transaction) {
        return delegate.tryJoining(transaction).map(joined -> new Retargeted(this, joined));
    }

    @Override
    public final <T> Optional<T> unwrap(Class<T> type) {
        return IdempotencyStore.super.unwrap(type).or(() -> delegate.unwrap(type));
    }

    final <T> T callWith(IdempotencyStore other, Object argument, Supplier<T> call) {
        underWay.put(argument, other);
        try {
            return callWith(other, call);
        } finally {
            underWay.remove(argument);
        }
    }

    final <T> T callWith(IdempotencyStore other, Supplier<T> call) {
        IdempotencyStore outer = target.get();
        target.set(other);
        try {
            return call.get();
        } finally {
            // Null, and not the store, is what a pooled thread keeps.
            target.set(outer);
        }
    }
}
