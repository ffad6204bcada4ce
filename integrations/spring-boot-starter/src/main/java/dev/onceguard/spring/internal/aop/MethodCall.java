package dev.onceguard.spring.internal.aop;

import dev.onceguard.IdempotencyKey;
import dev.onceguard.IdempotencyScope;
import dev.onceguard.PayloadFingerprint;
import dev.onceguard.Reservation;
import dev.onceguard.Run;
import dev.onceguard.spring.internal.transaction.SpringTransactions;
import java.util.function.Predicate;
import java.util.function.Supplier;
import org.aopalliance.intercept.MethodInvocation;
import org.jspecify.annotations.Nullable;

/** One call whose answer is what the method returns. Each {@link Returned.Shape} has its own kind. */
public abstract sealed class MethodCall permits ValueCall, FutureCall, MonoCall {

    /** What makes a call a repeat of another. */
    public record Identity(IdempotencyScope scope, IdempotencyKey key, PayloadFingerprint fingerprint) {}

    /** Hears how far a call gets, unless that is a {@code Mono}. */
    public interface Progress {

        /** Just before the method, which does not run if this throws. */
        default void starts(Reservation reservation) {}

        /** The method or its future has failed, and the key is still held. */
        default void threw(Throwable failure) {}

        /** The result is in the store, from this call or an earlier one. */
        default void recorded() {}
    }

    final GuardedMethod method;
    final MethodInvocation invocation;
    Progress progress = new Progress() {};
    private Predicate<@Nullable Object> isSuccess = value -> true;
    private Runnable onReplay = () -> {};
    private Runnable onRun = () -> {};

    MethodCall(GuardedMethod method, MethodInvocation invocation) {
        this.method = method;
        this.invocation = invocation;
    }

    public static MethodCall of(GuardedMethod method, MethodInvocation invocation) {
        return switch (method.returned.shape()) {
            case VALUE -> new ValueCall(method, invocation);
            case FUTURE -> new FutureCall(method, invocation);
            case MONO -> new MonoCall(method, invocation);
        };
    }

    /** Any other value still reaches the caller, but is not stored. */
    public MethodCall storing(Predicate<@Nullable Object> isSuccess) {
        this.isSuccess = isSuccess;
        return this;
    }

    public MethodCall onReplay(Runnable onReplay) {
        this.onReplay = onReplay;
        return this;
    }

    public MethodCall telling(Progress progress) {
        this.progress = progress;
        return this;
    }

    /** Runs the method unguarded if {@code identify} gives null. */
    public @Nullable Object run(Supplier<@Nullable Identity> identify) throws Exception {
        Identity identity = identify.get();
        return identity == null
                ? method.proceed(invocation, null)
                : run(identity.scope, identity.key, identity.fingerprint);
    }

    public @Nullable Object run(IdempotencyScope scope, IdempotencyKey key, PayloadFingerprint fingerprint)
            throws Exception {
        onRun = SpringTransactions.coveredByOwnRecord(invocation, method.declaration.name);
        return guarded(scope, key, fingerprint);
    }

    abstract @Nullable Object guarded(IdempotencyScope scope, IdempotencyKey key, PayloadFingerprint fingerprint)
            throws Exception;

    final @Nullable Object callMethod(Reservation reservation) throws Exception {
        progress.starts(reservation);
        try {
            return method.proceed(invocation, reservation);
        } catch (Exception e) {
            progress.threw(e);
            throw e;
        }
    }

    final void requireSuccess(@Nullable Object value) {
        if (!isSuccess.test(value)) {
            throw new NotStored(value);
        }
    }

    final void tellOfReplay() {
        onReplay.run();
    }

    /** Readies the thread's transaction for a value that is about to be stored. */
    @SuppressWarnings("NullAway") // It does not see the nullness of type arguments.
    final Object stored(@Nullable Object value) {
        requireSuccess(value);
        onRun.run();
        if (value != null && method.declaration.transactional) {
            SpringTransactions.flushIfOwn();
        }
        return value;
    }

    final Object answer(Run<Object> run) {
        if (run.recorded()) {
            progress.recorded();
        }
        if (run.replayed()) {
            tellOfReplay();
            if (SpringTransactions.isBegunFor(invocation)) {
                SpringTransactions.skipped();
            }
        }
        return run.value();
    }
}
