package dev.onceguard.grpc;

import static java.lang.System.Logger.Level.WARNING;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import dev.onceguard.IdempotencyException;
import dev.onceguard.IdempotencyKey;
import dev.onceguard.IdempotencyScope;
import dev.onceguard.Reservation;
import dev.onceguard.Run;
import dev.onceguard.internal.Log;
import dev.onceguard.internal.concurrent.CallThreads;
import dev.onceguard.internal.concurrent.DaemonThreads;
import io.grpc.Context;
import io.grpc.Contexts;
import io.grpc.Metadata;
import io.grpc.ServerCall;
import io.grpc.ServerCallHandler;
import io.grpc.Status;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.Executor;
import org.jspecify.annotations.Nullable;

/**
 * A call with a key, from its claim to its answer.
 *
 * <p>The interceptors further in start before the claim, so that one which checks the caller's rights also guards a replay. They and
 * the handler run in a fork of the call's {@code Context}: the call's own ends with its client, and would fail the handler's next
 * call to another service, between a charge and its order. Each step follows the one before, so the listener needs no lock.
 */
final class Execution<Q, R> {

    private static final Context.Key<Execution<?, ?>> CURRENT = Context.key("onceguard-execution");

    /** For a claim or a record that is due on a thread which must not block, such as a coroutine's or a timer's. */
    private static final Executor THREADS =
            new CallThreads(new DaemonThreads("onceguard-grpc"), DaemonThreads.IDLE_MILLIS)::execute;

    /** Fails the attempt, so that the key is free, and carries the answer that is sent and not stored. */
    private static final class NotStored extends RuntimeException {
        private static final long serialVersionUID = 1L;

        private final transient Answer answer;

        NotStored(Answer answer) {
            super("The call ended with " + answer.status().getCode(), null, true, false);
            this.answer = answer;
        }
    }

    private final Rules rules;
    private final ServerCall<Q, R> call;
    private final Payload<Q> payload;
    private final HeldCall<Q, R> held;
    private final Context client = Context.current();
    private final Context.CancellableContext work;
    private final CompletableFuture<Boolean> methodReturned = new CompletableFuture<>();
    private ServerCall.Listener<Q> handler = new ServerCall.Listener<>() {};
    private volatile @Nullable Reservation reservation;

    Execution(Rules rules, ServerCall<Q, R> call, Payload<Q> payload) {
        this.rules = rules;
        this.call = call;
        this.payload = payload;
        this.held = new HeldCall<>(call);
        this.work = client.fork().withValue(CURRENT, this).withCancellation();
    }

    static Optional<Execution<?, ?>> current() {
        return Optional.ofNullable(CURRENT.get());
    }

    @Nullable
    Reservation reservation() {
        return reservation;
    }

    void start(IdempotencyScope scope, IdempotencyKey key, Metadata headers, ServerCallHandler<Q, R> next) {
        handler = Contexts.interceptCall(work, held, headers, next);
        client.addListener(gone -> held.wantsRequest().complete(false), Runnable::run);
        Executor claiming = held.wantsRequest().isDone() ? Runnable::run : client.fixedContextExecutor(THREADS);
        CompletableFuture<Answer> answer =
                held.wantsRequest().thenComposeAsync(wanted -> claim(wanted, scope, key), claiming);
        if (answer.isDone()) {
            endInPlace(answer);
        } else {
            var unused = answer.whenComplete(
                    (value, thrown) -> client.run(() -> end(thrown == null ? value : unexpected(causeOf(thrown)))));
        }
    }

    private CompletableFuture<Answer> claim(boolean wanted, IdempotencyScope scope, IdempotencyKey key) {
        if (!wanted || client.isCancelled()) {
            return CompletableFuture.completedFuture(unlessClosed(Answer.of(Status.CANCELLED, new Metadata())));
        }
        return rules.guard()
                .runAsync(scope, key, payload.fingerprint(), new AnswerCodec(rules.policy()), this::runHandler)
                .handle((run, thrown) -> thrown == null ? answerOf(run) : answerOf(causeOf(thrown)));
    }

    private CompletionStage<Answer> runHandler(Reservation granted) {
        Answer refusal = held.answer().getNow(null);
        if (refusal != null) {
            throw new NotStored(refusal);
        }
        reservation = granted;
        long startedAt = System.nanoTime();
        client.addListener(gone -> giveUpWhenOverdue(startedAt), Runnable::run);
        try {
            handler.onReady();
            handler.onMessage(payload.request());
            handler.onHalfClose();
        } catch (Throwable e) {
            if (!held.hasAnswered()) {
                throw e;
            }
            Log.write(WARNING, "The handler of " + name() + " threw after it had answered", e);
            held.fail();
        } finally {
            methodReturned.complete(true);
        }
        return held.answer().thenApply(this::toStore);
    }

    /** Null keeps the key with no answer. */
    private @Nullable Answer toStore(@Nullable Answer answer) {
        if (answer == null || held.failedAfterResponding()) {
            return null;
        } else if (!rules.policy().stores(answer)) {
            throw new NotStored(answer);
        }
        return answer;
    }

    /** Work that nobody waits for may go on while its key is safe, which is until shortly before its last lease runs out. */
    private void giveUpWhenOverdue(long startedAt) {
        if (held.answer().isDone()) {
            return;
        }
        long limit = rules.guard()
                .maxRunTime()
                .plus(rules.guard().lease().dividedBy(2))
                .toNanos();
        var unused = held.answer()
                .copy()
                .orTimeout(limit - (System.nanoTime() - startedAt), NANOSECONDS)
                .whenComplete((inTime, overdue) -> {
                    if (overdue != null) {
                        THREADS.execute(this::giveUp);
                    }
                });
    }

    /** The work may have had effects, so it is not failed. A method that is still running may yet give the real answer. */
    private void giveUp() {
        Log.write(WARNING, "The handler of " + name() + " has not closed its call within maxRunTime, and is cancelled");
        var unused = methodReturned.thenRun(held::giveUp);
        work.cancel(null);
    }

    private Answer answerOf(Run<Answer> run) {
        Answer answer = run.value();
        if (answer == null) {
            return Reason.RESULT_UNAVAILABLE.refusal();
        }
        return run.replayed() ? unlessClosed(answer.asReplay()) : answer;
    }

    private static Answer answerOf(Throwable thrown) {
        if (thrown instanceof NotStored notStored) {
            return notStored.answer;
        } else if (thrown instanceof IdempotencyException refusal) {
            return Reason.refusalFor(refusal);
        }
        throw new CompletionException(thrown);
    }

    /** An interceptor further in may have refused the call. */
    private Answer unlessClosed(Answer answer) {
        Answer refusal = held.answer().getNow(null);
        return refusal == null ? answer : refusal;
    }

    /** On gRPC's own thread, what the handler threw goes on to the interceptors further out, which may have a status for it. */
    private void endInPlace(CompletableFuture<Answer> answer) {
        Answer value;
        try {
            value = answer.join();
        } catch (CompletionException e) {
            if (causeOf(e) instanceof RuntimeException thrown) {
                dismissHandler();
                throw thrown;
            }
            value = unexpected(causeOf(e));
        }
        end(value);
    }

    private Answer unexpected(Throwable thrown) {
        Log.write(WARNING, "The handler of " + name() + " threw", thrown);
        return Answer.of(Status.UNKNOWN.withDescription("The handler failed").withCause(thrown), new Metadata());
    }

    private void end(Answer answer) {
        try {
            answer.sendTo(call);
        } catch (RuntimeException e) {
            // Only the type is logged, since a parser's message may quote the response.
            Log.write(
                    WARNING,
                    "An answer of " + name() + " was not sent: " + e.getClass().getName());
            Reason.RESULT_UNAVAILABLE.refusal().sendTo(call);
        } finally {
            dismissHandler();
        }
    }

    /** A handler whose answer stands must not hear of a cancel, on which it might undo its work. */
    private void dismissHandler() {
        try (work) {
            if (held.answer().getNow(null) == null) {
                handler.onCancel();
            } else {
                handler.onComplete();
            }
        }
    }

    private String name() {
        return call.getMethodDescriptor().getFullMethodName();
    }

    private static Throwable causeOf(Throwable thrown) {
        return thrown instanceof CompletionException && thrown.getCause() != null ? thrown.getCause() : thrown;
    }
}
