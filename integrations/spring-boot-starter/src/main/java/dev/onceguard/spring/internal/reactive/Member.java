package dev.onceguard.spring.internal.reactive;

import dev.onceguard.PayloadFingerprint;
import dev.onceguard.PayloadMismatchException;
import dev.onceguard.ResultCodec;
import dev.onceguard.ResultUnavailableException;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;
import org.springframework.transaction.UnexpectedRollbackException;
import reactor.core.publisher.Mono;

/** A guarded call inside a reactive transaction. Its subscriber gets the value at once, and the store after the commit. */
final class Member {

    /** A value as it was returned, since its subscriber may change it before the commit. */
    private record Encoded(Callable<byte[]> bytes) {}

    final Object identity;
    final Execution execution;

    /** Completes when the call has no more to do in the transaction. */
    final CompletableFuture<Boolean> settled = new CompletableFuture<>();

    private final PayloadFingerprint fingerprint;
    private final ResultCodec<Object> codec;
    private volatile @Nullable Encoded result;

    Member(Object identity, PayloadFingerprint fingerprint, ResultCodec<Object> codec, Execution execution) {
        this.identity = identity;
        this.fingerprint = fingerprint;
        this.codec = codec;
        this.execution = execution;
    }

    /** The one to give the guard. */
    ResultCodec<Object> codec() {
        return new ResultCodec<>() {
            @Override
            public byte[] encode(Object value) throws Exception {
                return value instanceof Encoded encoded ? encoded.bytes().call() : codec.encode(value);
            }

            @Override
            public Object decode(byte[] bytes) throws Exception {
                return codec.decode(bytes);
            }
        };
    }

    void returned(@Nullable Object value) {
        result = value == null ? null : encode(value);
        settled.complete(true);
    }

    /** Whether it ran and has a result that waits for the commit. */
    boolean hasSucceeded() {
        return settled.getNow(false) && !execution.over().isDone();
    }

    /** For a duplicate in the same transaction, which could never wait for the commit. */
    Mono<Object> replayFor(PayloadFingerprint other) {
        Encoded encoded = result;
        if (!fingerprint.equals(other)) {
            return Mono.error(new PayloadMismatchException());
        }
        return encoded == null
                ? Mono.empty()
                : Mono.fromCallable(() -> codec.decode(encoded.bytes().call()))
                        .onErrorMap(e -> new ResultUnavailableException(
                                "The operation ran earlier in this transaction, and its result cannot be read back.",
                                null));
    }

    /** Completes once the store has heard. Its trouble is the guard's to report, since the subscriber has its value. */
    Mono<Void> end(boolean committed) {
        return Mono.defer(() -> {
            if (!hasSucceeded()) {
                return Mono.empty();
            } else if (committed) {
                execution.succeed(result);
            } else {
                execution.fail(new UnexpectedRollbackException("The transaction of a guarded call did not commit"));
            }
            return Monos.await(execution.over()).then();
        });
    }

    private Encoded encode(Object value) {
        try {
            byte[] bytes = codec.encode(value);
            return new Encoded(() -> bytes);
        } catch (Exception e) {
            return new Encoded(() -> {
                throw e;
            });
        }
    }
}
