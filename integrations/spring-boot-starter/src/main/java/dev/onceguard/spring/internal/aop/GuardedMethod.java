package dev.onceguard.spring;

import static java.util.Objects.requireNonNull;

import dev.onceguard.IdempotencyGuard;
import dev.onceguard.IdempotencyKey;
import dev.onceguard.IdempotencyScope;
import dev.onceguard.InvalidKeyException;
import dev.onceguard.PayloadFingerprint;
import dev.onceguard.Reservation;
import dev.onceguard.ResultCodec;
import dev.onceguard.Run;
import dev.onceguard.spring.internal.transaction.SpringTransactions;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;
import org.aopalliance.intercept.MethodInvocation;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.factory.BeanFactory;
import org.springframework.util.function.SingletonSupplier;

/** Runs the calls of one annotated method through the guard. */
final class GuardedMethod {

    /** What needs beans, which do not exist yet when a method is found. */
    private record Tools(IdempotencyGuard guard, Json json, Arguments arguments, ResultCodec<Object> codec) {}

    /** Fails a record although the method returned. */
    @SuppressWarnings("serial") // It never leaves this class.
    private static final class NotStored extends RuntimeException {
        final @Nullable Object value;

        NotStored(@Nullable Object value) {
            super(null, null, true, false);
            this.value = value;
        }
    }

    final Declaration declaration;
    private final Returned returned;
    private final Supplier<Tools> tools;

    GuardedMethod(Declaration declaration, BeanFactory beans) {
        this.declaration = declaration;
        this.returned = Returned.of(declaration);
        this.tools = SingletonSupplier.of(() -> {
            Json json = new Json(beans);
            return new Tools(guardFrom(beans), json, new Arguments(declaration.method, json), returned.codec(json));
        });
    }

    void prepare() {
        declaration.checkBeans();
        var unused = tools.get();
    }

    IdempotencyGuard guard() {
        return tools.get().guard();
    }

    /** {@code request} is null unless the method is a controller's. */
    IdempotencyScope scope(@Nullable Object[] arguments, @Nullable Object request) {
        if (declaration.scope == null && request == null) {
            return IdempotencyScope.of("onceguard.message", declaration.name);
        }
        String caller = declaration.scope != null
                ? declaration.scope.text(arguments, request)
                : Requests.callerOf(requireNonNull(request));
        if (caller == null) {
            throw new InvalidKeyException("A key belongs to its caller, and this call does not say who that is");
        }
        return IdempotencyScope.of(caller, declaration.name);
    }

    PayloadFingerprint fingerprint(@Nullable Object[] arguments, @Nullable Object request) {
        return declaration.fingerprint == null
                ? tools.get().arguments().fingerprint(arguments)
                : tools.get().json().fingerprint(declaration.fingerprint.evaluate(arguments, request));
    }

    @Nullable
    Object invoke(MethodInvocation invocation) throws Throwable {
        try {
            return declaration.kind == Declaration.Kind.REQUEST
                    ? invokeBehindFilter(invocation)
                    : invokeByArguments(invocation);
        } catch (NotStored e) {
            return e.value;
        }
    }

    @SuppressWarnings("FutureReturnValueIgnored") // The future is what the method returns.
    private @Nullable Object invokeByArguments(MethodInvocation invocation) throws Exception {
        @Nullable Object[] arguments = invocation.getArguments();
        Object request = declaration.isController() ? Requests.current(declaration) : null;
        IdempotencyKey key = key(arguments, request);
        if (key == null) {
            return CurrentReservation.proceed(invocation, null);
        }
        IdempotencyScope scope = scope(arguments, request);
        PayloadFingerprint fingerprint = fingerprint(arguments, request);
        Consumer<Run<?>> onReplay = request != null ? Requests.replayMarker() : run -> Arguments.acknowledge(arguments);
        Function<Run<Object>, Object> answer = run -> {
            if (run.replayed()) {
                onReplay.accept(run);
            }
            return run.value();
        };
        BooleanSupplier nacked = Arguments.watchForNack(arguments);
        UnaryOperator<Object> checked = value -> {
            if (nacked.getAsBoolean()) {
                throw new NotStored(value);
            }
            return stored(value);
        };
        ResultCodec<Object> codec = tools.get().codec();
        if (!returned.async()) {
            return answer.apply(guard().run(
                            scope,
                            key,
                            fingerprint,
                            codec,
                            reservation -> checked.apply(CurrentReservation.proceed(invocation, reservation))));
        }
        Function<Reservation, CompletableFuture<Object>> work =
                reservation -> futureOf(invocation, reservation).thenApply(checked);
        CompletableFuture<Run<Object>> run;
        try {
            run = declaration.transactional && SpringTransactions.isActive()
                    ? CompletableFuture.completedFuture(guard().run(
                                    scope, key, fingerprint, codec, reservation -> valueNow(work.apply(reservation))))
                    : guard().runAsync(scope, key, fingerprint, codec, work);
        } catch (RuntimeException e) {
            run = CompletableFuture.failedFuture(e);
        }
        return run.thenApply(answer)
                .exceptionallyCompose(e -> e.getCause() instanceof NotStored refused
                        ? CompletableFuture.completedFuture(refused.value)
                        : CompletableFuture.failedFuture(e));
    }

    /** The transaction ends when the method returns. A failure after that would free the key and keep the writes. */
    private Object valueNow(CompletableFuture<Object> future) {
        if (!future.isDone()) {
            throw declaration.mistake(
                    "returned a future that outlasts its transaction",
                    "Finish the work before returning, as under @Async, or move @Transactional to a method that it calls.");
        }
        return future.join();
    }

    private @Nullable Object invokeBehindFilter(MethodInvocation invocation) throws Exception {
        Object request = Requests.current(declaration);
        Reservation outer = Requests.reservation(request, declaration);
        if (outer == null || !SpringTransactions.isActive()) {
            return CurrentReservation.proceed(invocation, outer);
        }
        boolean isValue = returned.canBeStored() && !returned.async() && !Requests.writesResponse(declaration.method);
        return new RequestTransaction(
                        guard(),
                        scope(invocation.getArguments(), request),
                        outer,
                        isValue ? tools.get().codec() : null)
                .run(inner -> stored(CurrentReservation.proceed(invocation, outer)));
    }

    @SuppressWarnings("unchecked") // The method was declared to return one.
    private static CompletableFuture<Object> futureOf(MethodInvocation invocation, Reservation reservation) {
        try {
            return ((CompletionStage<Object>) requireNonNull(
                            CurrentReservation.proceed(invocation, reservation),
                            "The method returned null, not a future"))
                    .toCompletableFuture();
        } catch (Exception e) {
            return CompletableFuture.failedFuture(e);
        }
    }

    /** A controller's answer that asks for a retry must not be replayed to it. */
    @SuppressWarnings("NullAway") // It does not see the nullness of type arguments.
    private Object stored(@Nullable Object value) {
        if (declaration.isController() && !Requests.isFinalAnswer(value)) {
            throw new NotStored(value);
        }
        if (value != null && declaration.transactional) {
            SpringTransactions.flushIfOwn();
        }
        return value;
    }

    private @Nullable IdempotencyKey key(@Nullable Object[] arguments, @Nullable Object request) {
        IdempotencyKey key;
        if (declaration.key == null) {
            key = Requests.headerKey(requireNonNull(request));
        } else {
            String text = declaration.key.text(arguments, request);
            key = text == null ? null : IdempotencyKey.of(text);
        }
        if (key == null && declaration.keyRequired) {
            throw new InvalidKeyException("The idempotency key is missing");
        }
        return key;
    }

    private IdempotencyGuard guardFrom(BeanFactory beans) {
        IdempotencyGuard.Builder guard = beans.getBean(IdempotencyGuard.class).toBuilder();
        if (declaration.retention != null) {
            guard.retention(declaration.retention);
        }
        if (declaration.kind == Declaration.Kind.LISTENER) {
            // Containers redeliver at once and soon give up, so a message would be dropped while a dead owner's lease
            // ran out.
            OnceguardProperties properties = beans.getBean(OnceguardProperties.class);
            guard.waitForResult(Collections.max(
                    List.of(properties.waitForResult(), properties.lease().plusSeconds(1))));
        }
        try {
            return guard.build();
        } catch (IllegalArgumentException e) {
            throw declaration.mistake("is not valid: " + e.getMessage(), "Correct the annotation.");
        }
    }
}
