package dev.onceguard.spring.internal.web;

import dev.onceguard.CommitMarks;
import dev.onceguard.IdempotencyScope;
import dev.onceguard.Reservation;
import dev.onceguard.ResultCodec;
import dev.onceguard.ResultUnavailableException;
import dev.onceguard.spring.internal.aop.GuardedMethod;
import dev.onceguard.spring.internal.aop.NotStored;
import dev.onceguard.spring.internal.aop.Returned;
import dev.onceguard.spring.internal.transaction.Attempt;
import dev.onceguard.spring.internal.transaction.Participation;
import dev.onceguard.spring.internal.transaction.Recovery;
import dev.onceguard.spring.internal.transaction.SpringTransactions;
import java.util.Optional;
import java.util.concurrent.Callable;
import java.util.function.Supplier;
import org.aopalliance.intercept.MethodInvocation;
import org.jspecify.annotations.Nullable;

/**
 * Calls a controller's method under its request's reservation. The response is stored only after the method's transaction. So the
 * method is a recovery point, whose value answers a retry that follows a crash between the two.
 */
final class RequestTransaction {

    private static final String STEP = "onceguard.returned";

    /** For a method whose answer is more than its value. */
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

    private final GuardedMethod method;
    private final MethodInvocation invocation;
    private final Reservation request;
    private final ResultCodec<Object> codec;
    private boolean ran;

    private RequestTransaction(GuardedMethod method, MethodInvocation invocation, Reservation request) {
        this.method = method;
        this.invocation = invocation;
        this.request = request;
        Returned returned = Returned.of(method.declaration);
        this.codec = returned.canBeStored() && !returned.async() && !Requests.writesResponse(method.declaration.method)
                ? method.codec()
                : NO_VALUE;
    }

    static @Nullable Object proceed(
            GuardedMethod method, MethodInvocation invocation, Reservation request, Supplier<IdempotencyScope> scope)
            throws Exception {
        CommitMarks marks = CommitMarks.of(request);
        Runnable stopWatching = marks.watch();
        try {
            Optional<Attempt> attempt = Attempt.of(request);
            attempt.ifPresent(Attempt::isOfRequest);
            Object value = SpringTransactions.isActive() && !marks.isClaimedInTransaction()
                    ? new RequestTransaction(method, invocation, request).run(attempt.orElse(null), scope)
                    : method.proceed(invocation, request);
            attempt.ifPresent(each -> Callables.follow(each, value));
            return value;
        } finally {
            stopWatching.run();
        }
    }

    @SuppressWarnings("NullAway") // It does not see the nullness of type arguments.
    private @Nullable Object run(@Nullable Attempt attempt, Supplier<IdempotencyScope> scope) throws Exception {
        Object value;
        try {
            Callable<Object> once = () -> ValueRecord.replayOr(method.guard(), scope, request, codec, this::call);
            if (attempt != null && SpringTransactions.isBegunFor(invocation)) {
                HandlerWork.isRecoverable(Requests.current(method.declaration));
                value = new Recovery(attempt, codec, once).inTransaction(STEP, true);
            } else {
                value = once.call();
            }
        } catch (NotStored e) {
            SpringTransactions.rollBack();
            return e.value;
        } catch (Exception e) {
            SpringTransactions.rollBack();
            throw e;
        }
        if (!ran) {
            if (codec == NO_VALUE) {
                throw new ResultUnavailableException(
                        "The request's transaction committed, but its answer was lost.", null);
            }
            Requests.replayMarker().run();
        } else if (Requests.statusOf(value) < 400) {
            // A rollback, or a commit that fails, comes after the method has chosen its answer.
            var unused = Participation.current().outcome().thenAccept(committed -> {
                if (!committed) {
                    request.close();
                }
            });
        }
        return value;
    }

    private @Nullable Object call() throws Exception {
        ran = true;
        Object value = method.proceed(invocation, request);
        if (!Requests.isFinalAnswer(value)) {
            throw new NotStored(value);
        }
        return value;
    }
}
