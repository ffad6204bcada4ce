package dev.onceguard.grpc;

import static java.util.Objects.requireNonNull;

import dev.onceguard.IdempotencyGuard;
import dev.onceguard.IdempotencyScope;
import dev.onceguard.Reservation;
import io.grpc.Metadata;
import io.grpc.MethodDescriptor;
import io.grpc.ServerCall;
import io.grpc.ServerCallHandler;
import io.grpc.ServerInterceptor;
import io.grpc.Status;
import java.util.HashSet;
import java.util.Locale;
import java.util.Optional;
import java.util.Set;
import java.util.function.BiFunction;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Runs a unary call once per key, and replays its answer. The key is the {@code idempotency-key} metadata, or the request's {@code
 * request_id} field. A stream passes through, and is refused if it carries a key.
 *
 * <p>Once a handler has a request with a key, it sees neither its client's deadline nor its cancel: it goes on, and a retry gets
 * its answer. Immutable and thread-safe.
 */
public final class IdempotencyInterceptor implements ServerInterceptor {

    /** The metadata that carries a key. */
    public static final Metadata.Key<String> KEY = Keys.METADATA;

    /** The metadata that is {@code true} in the trailers of a replay, and in its headers if it has any. */
    public static final Metadata.Key<String> REPLAYED = Answer.REPLAYED;

    private final Rules rules;

    private IdempotencyInterceptor(Rules rules) {
        this.rules = rules;
    }

    /** Starts an interceptor, which needs a {@linkplain Builder#scope scope}. */
    public static Builder builder(IdempotencyGuard guard) {
        return new Builder(requireNonNull(guard, "guard"));
    }

    /** Returns the reservation of the call that the current {@link io.grpc.Context} belongs to, if it has a key. */
    public static Optional<Reservation> reservation() {
        return Execution.current().map(Execution::reservation);
    }

    @Override
    public <Q, R> ServerCall.Listener<Q> interceptCall(
            ServerCall<Q, R> call, Metadata headers, ServerCallHandler<Q, R> next) {
        MethodDescriptor<Q, R> method = call.getMethodDescriptor();
        // On both the server and a service, the second interceptor would wait for the first one's key.
        if (!rules.guards(method) || Execution.current().isPresent()) {
            return next.startCall(call, headers);
        } else if (method.getType() != MethodDescriptor.MethodType.UNARY) {
            return KeylessStream.start(rules.keys(), call, headers, next);
        } else if (!rules.keys().mayBeIn(method, headers)
                && !rules.keys().required().test(method)) {
            return next.startCall(call, headers);
        }
        return UnaryRequest.read(rules, call, headers, next);
    }

    /** Collects an interceptor's settings. Not thread-safe. */
    public static final class Builder {

        private final IdempotencyGuard guard;
        private final Set<String> omitted = new HashSet<>();
        private @Nullable BiFunction<ServerCall<?, ?>, Metadata, @Nullable IdempotencyScope> scope;
        private Predicate<MethodDescriptor<?, ?>> methods = method -> true;
        private Predicate<MethodDescriptor<?, ?>> requiresKey = method -> false;
        private Predicate<Status.Code> storeWhen = AnswerPolicy.FINAL_ERRORS::contains;
        private boolean readsRequestId = true;

        private Builder(IdempotencyGuard guard) {
            this.guard = guard;
        }

        /**
         * Says whose keys a call uses: the authenticated caller's, so that nobody gets another's answer. It is asked only for calls
         * with a key, in the {@code Context} of the interceptors that ran before this one. Null refuses the call.
         */
        public Builder scope(BiFunction<ServerCall<?, ?>, Metadata, @Nullable IdempotencyScope> scope) {
            this.scope = requireNonNull(scope, "scope");
            return this;
        }

        /**
         * Leaves all other methods alone, whatever they carry. Those marked {@code NO_SIDE_EFFECTS}, and gRPC's own services such
         * as health and reflection, are always left alone.
         */
        public Builder methods(Predicate<MethodDescriptor<?, ?>> methods) {
            this.methods = requireNonNull(methods, "methods");
            return this;
        }

        /**
         * Refuses a unary call to these methods that has no key. By default it runs unguarded, since it may be a read. Their {@code
         * request_id} is a key even if they are named like reads.
         */
        public Builder requireKey(Predicate<MethodDescriptor<?, ?>> methods) {
            this.requiresKey = requireNonNull(methods, "methods");
            return this;
        }

        /** Takes keys from metadata alone, for an API whose {@code request_id} means something else. It then counts as payload. */
        public Builder ignoreRequestId() {
            this.readsRequestId = false;
            return this;
        }

        /**
         * Sets which errors are stored and replayed. Any other frees the key, as does one that says when to retry. The default is
         * {@code INVALID_ARGUMENT}, {@code NOT_FOUND}, {@code ALREADY_EXISTS}, {@code FAILED_PRECONDITION} and {@code OUT_OF_RANGE}.
         */
        public Builder storeWhen(Predicate<Status.Code> error) {
            this.storeWhen = requireNonNull(error, "error");
            return this;
        }

        /** Keeps more headers and trailers out of the store, beside credentials, trace ids, rate limits and load reports. */
        public Builder omitMetadata(String first, String... more) {
            Stream.concat(Stream.of(first), Stream.of(more))
                    .forEach(name -> omitted.add(name.toLowerCase(Locale.ROOT)));
            return this;
        }

        /**
         * Returns the interceptor.
         *
         * @throws IllegalStateException if it has no scope
         */
        public IdempotencyInterceptor build() {
            if (scope == null) {
                throw new IllegalStateException("Say whose keys a call uses, or one caller could get another's answer:"
                        + " scope((call, headers) -> IdempotencyScope.of(theAuthenticatedCaller))");
            }
            return new IdempotencyInterceptor(new Rules(
                    guard,
                    scope,
                    methods,
                    new Keys(readsRequestId, requiresKey),
                    new AnswerPolicy(storeWhen, Set.copyOf(omitted))));
        }
    }
}
