package dev.onceguard.spring.internal.web;

import dev.onceguard.IdempotencyGuard;
import dev.onceguard.IdempotencyKey;
import dev.onceguard.IdempotencyScope;
import dev.onceguard.Operation;
import dev.onceguard.PayloadFingerprint;
import dev.onceguard.Reservation;
import dev.onceguard.ResultCodec;
import dev.onceguard.ResultUnavailableException;
import dev.onceguard.Run;
import dev.onceguard.spring.internal.aop.GuardedMethod;
import dev.onceguard.spring.internal.aop.NotStored;
import dev.onceguard.spring.internal.aop.Returned;
import dev.onceguard.spring.internal.transaction.Participation;
import dev.onceguard.spring.internal.transaction.SpringTransactions;
import java.util.UUID;
import java.util.function.Supplier;
import org.aopalliance.intercept.MethodInvocation;
import org.jspecify.annotations.Nullable;

/**
 * The transaction of a controller that the filter guards. The filter stores the response, but only after the transaction.
 * So a second record, of the returned value, goes with the transaction, and answers a retry that follows a crash between
 * the two.
 */
final class RequestTransaction {

    private static final String STEP = "onceguard.transaction";

    private static final ResultCodec<Object> NO_VALUE = new ResultCodec<>() {
        @Override
        public byte[] encode(Object value) {
            return new byte[0];
        }

        @Override
        public Object decode(byte[] bytes) {
            return bytes;
        }
    };

    private final IdempotencyGuard guard;
    private final IdempotencyScope scope;
    private final Reservation request;
    private final @Nullable ResultCodec<Object> codec;

    /** {@code codec} is null if the answer is more than the returned value. */
    RequestTransaction(
            IdempotencyGuard guard, IdempotencyScope scope, Reservation request, @Nullable ResultCodec<Object> codec) {
        this.guard = guard;
        this.scope = scope;
        this.request = request;
        this.codec = codec;
    }

    /** Calls the controller's method under its request's reservation. */
    @SuppressWarnings("NullAway") // It does not see the nullness of type arguments.
    static @Nullable Object proceed(
            GuardedMethod method, MethodInvocation invocation, Reservation request, Supplier<IdempotencyScope> scope)
            throws Exception {
        if (!SpringTransactions.isActive()) {
            return method.proceed(invocation, request);
        }
        Returned returned = Returned.of(method.declaration);
        boolean isValue =
                returned.canBeStored() && !returned.async() && !Requests.writesResponse(method.declaration.method);
        try {
            return new RequestTransaction(method.guard(), scope.get(), request, isValue ? method.codec() : null)
                    .run(inner -> {
                        Object value = method.proceed(invocation, request);
                        if (!Requests.isFinalAnswer(value)) {
                            throw new NotStored(value);
                        }
                        if (value != null && method.declaration.transactional) {
                            SpringTransactions.flushIfOwn();
                        }
                        return value;
                    });
        } catch (NotStored e) {
            return e.value;
        }
    }

    private Object run(Operation<Object, Exception> method) throws Exception {
        if (request.attempt() > 1) {
            return answer(runUnder(request.step(STEP, ResultCodec.string(), key -> key), method));
        }
        Run<Object> run = runUnder(request.downstreamKey(STEP), method);
        if (!run.replayed()) {
            return run.value();
        }
        // A first attempt finds that record only if an operator has made the guard forget the key, to let it run again.
        String fresh = request.step(
                STEP, ResultCodec.string(), key -> UUID.randomUUID().toString());
        return answer(runUnder(fresh, method));
    }

    private Run<Object> runUnder(String key, Operation<Object, Exception> method) throws Exception {
        Run<Object> run = guard.run(
                scope, IdempotencyKey.of(key), PayloadFingerprint.none(), codec != null ? codec : NO_VALUE, method);
        if (!run.replayed() && Requests.statusOf(run.value()) < 400) {
            // A rollback, or a commit that fails, comes after the method has chosen its answer.
            var unused = Participation.current().outcome().thenAccept(committed -> {
                if (!committed) {
                    request.close();
                }
            });
        }
        return run;
    }

    private Object answer(Run<Object> run) {
        if (run.replayed()) {
            if (codec == null) {
                throw new ResultUnavailableException(
                        "The request's transaction committed, but its answer was lost.", null);
            }
            Requests.replayMarker().run();
        }
        return run.value();
    }
}
