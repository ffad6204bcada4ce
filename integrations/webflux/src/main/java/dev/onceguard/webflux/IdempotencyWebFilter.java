package dev.onceguard.webflux;

import static java.util.Objects.requireNonNull;

import dev.onceguard.IdempotencyException;
import dev.onceguard.IdempotencyGuard;
import dev.onceguard.IdempotencyKey;
import dev.onceguard.IdempotencyScope;
import dev.onceguard.PayloadFingerprint;
import dev.onceguard.Reservation;
import dev.onceguard.http.HttpRules;
import dev.onceguard.http.Refusal;
import dev.onceguard.webflux.internal.exchange.Execution;
import dev.onceguard.webflux.internal.request.BufferedExchange;
import dev.onceguard.webflux.internal.request.Identifier;
import dev.onceguard.webflux.internal.request.Identity;
import dev.onceguard.webflux.internal.response.Answers;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.IntPredicate;
import org.jspecify.annotations.Nullable;
import org.springframework.web.server.ServerWebExchange;
import org.springframework.web.server.WebFilter;
import org.springframework.web.server.WebFilterChain;
import reactor.core.publisher.Mono;

/**
 * Runs a request once per idempotency key, and replays its response.
 *
 * <pre>{@code
 * WebFilter filter = IdempotencyWebFilter.builder(guard)
 *         .scope(exchange -> exchange.getPrincipal().map(user -> IdempotencyScope.of(user.getName())))
 *         .build();
 * }</pre>
 *
 * <p>Put it after authentication, as a bean without an order is. Once a request has its key, it runs to its end even if its client
 * goes. If several of these filters meet one request, the first that finds a key guards it. Immutable and thread-safe.
 */
public final class IdempotencyWebFilter implements WebFilter {
    /** The response header that is {@code true} on a replay. */
    public static final String REPLAYED_HEADER = HttpRules.REPLAYED_HEADER;

    private final HttpRules rules;
    private final Identifier identifier;
    private final ProblemFormat problems;

    private IdempotencyWebFilter(HttpRules rules, Identifier identifier, ProblemFormat problems) {
        this.rules = rules;
        this.identifier = identifier;
        this.problems = problems;
    }

    /** Starts a filter, which needs a {@linkplain Builder#scope scope}. */
    public static Builder builder(IdempotencyGuard guard) {
        return new Builder(HttpRules.builder(guard));
    }

    /**
     * Returns the reservation of a request that is being guarded, for its {@link Reservation#downstreamKey} or its steps. It is also in
     * the Reactor context, under the key {@code Reservation.class}. The filter ends it.
     */
    public static Optional<Reservation> reservation(ServerWebExchange exchange) {
        return Optional.ofNullable(exchange.getAttribute(Execution.RESERVATION));
    }

    /**
     * Returns the key in the request's header as the filter reads it, for a handler that uses a guard itself.
     *
     * @throws dev.onceguard.InvalidKeyException if it is malformed, or there are two different ones
     */
    public static Optional<IdempotencyKey> headerKey(ServerWebExchange exchange) {
        return HttpRules.parseKey(Identifier.keyHeaders(exchange));
    }

    /** Answers with the problem that the filter would send for this exception, for a handler that uses a guard itself. */
    public static Mono<Void> sendProblem(IdempotencyException exception, ServerWebExchange exchange) {
        return sendProblem(exception, exchange, ProblemFormat.standard());
    }

    /** Like {@link #sendProblem(IdempotencyException, ServerWebExchange)}, with the application's own body. */
    public static Mono<Void> sendProblem(
            IdempotencyException exception, ServerWebExchange exchange, ProblemFormat format) {
        return send(Refusal.of(exception), exchange, format);
    }

    @Override
    public Mono<Void> filter(ServerWebExchange exchange, WebFilterChain chain) {
        if (!rules.guards(exchange.getRequest().getMethod().name())) {
            return chain.filter(exchange);
        }
        return Mono.deferContextual(context -> Execution.isRunning(exchange, context)
                ? chain.filter(exchange)
                : identifier
                        .identify(exchange, chain::filter, (buffered, identity) -> run(buffered, identity, chain))
                        .onErrorResume(Refusal.class, refusal -> send(refusal, exchange, problems)));
    }

    private Mono<Void> run(BufferedExchange exchange, Identity identity, WebFilterChain chain) {
        Execution.Work work = (guarded, begins) -> {
            begins.run();
            return chain.filter(guarded);
        };
        return Execution.serve(
                rules, exchange, identity, work, replay -> Answers.replay(replay, exchange.getResponse()));
    }

    private static Mono<Void> send(Refusal refusal, ServerWebExchange exchange, ProblemFormat format) {
        return Mono.defer(() -> Answers.send(
                refusal.response(format.contentType(), problem -> format.body(problem, exchange)),
                exchange.getResponse()));
    }

    /** Collects a filter's settings. Its functions may read the body or the form, and must not block. Not thread-safe. */
    public static final class Builder {
        private final HttpRules.Builder rules;
        private @Nullable Function<? super ServerWebExchange, Mono<IdempotencyScope>> scope;
        private @Nullable Function<? super ServerWebExchange, Mono<String>> key;
        private @Nullable Function<? super ServerWebExchange, Mono<PayloadFingerprint>> fingerprint;
        private @Nullable Function<? super ServerWebExchange, Mono<PayloadFingerprint>> alsoCompared;
        private ProblemFormat problems = ProblemFormat.standard();

        private Builder(HttpRules.Builder rules) {
            this.rules = rules;
        }

        /**
         * Says who is calling, so that one caller never sees another's answer. Required. A request gets 400 if the function gives
         * nothing, or fails on a null.
         */
        public Builder scope(Function<? super ServerWebExchange, Mono<IdempotencyScope>> scope) {
            this.scope = requireNonNull(scope, "scope");
            return this;
        }

        /** Takes the key from elsewhere than the header, such as a form's token. The function gives nothing if there is no key. */
        public Builder key(Function<? super ServerWebExchange, Mono<String>> key) {
            this.key = requireNonNull(key, "key");
            return this;
        }

        /** Sets whether a request without a key gets 400, which is the default, or runs unguarded. */
        public Builder keyRequired(boolean keyRequired) {
            rules.keyRequired(keyRequired);
            return this;
        }

        /** Sets the HTTP methods to guard. The default is POST and PATCH. */
        public Builder methods(String first, String... more) {
            rules.methods(first, more);
            return this;
        }

        /** Replaces the whole fingerprint, which by default covers the method, the path, the query and the body. */
        public Builder fingerprint(Function<? super ServerWebExchange, Mono<PayloadFingerprint>> fingerprint) {
            this.fingerprint = requireNonNull(fingerprint, "fingerprint");
            return this;
        }

        /**
         * Sets how a body is compared, unless it is a form or an upload. The default is byte for byte. The method, the path and the
         * query still count. The function must not change the array.
         */
        public Builder bodyFingerprint(Function<byte[], PayloadFingerprint> bodyFingerprint) {
            rules.bodyFingerprint(bodyFingerprint);
            return this;
        }

        /** Takes the place of {@link #bodyFingerprint}, for bodies of a JSON type. Others are compared byte for byte. */
        public Builder jsonFingerprint(Function<byte[], PayloadFingerprint> json) {
            rules.jsonFingerprint(json);
            return this;
        }

        /** Adds to the default fingerprint, as for a header that names an account. Records from before this was set still match. */
        public Builder alsoCompare(Function<? super ServerWebExchange, Mono<PayloadFingerprint>> more) {
            this.alsoCompared = requireNonNull(more, "more");
            return this;
        }

        /**
         * Sets which statuses are stored. After any other, the same request may run again. The default is 2xx, 3xx and 4xx, except
         * 401, 403, 408, 409, 425 and 429. An exception counts as the status that it is answered with. A 4xx or 5xx with {@code
         * Retry-After} is never stored.
         */
        public Builder storeWhen(IntPredicate status) {
            rules.storeWhen(status);
            return this;
        }

        /** Sets the body of the filter's own answers. The default is {@link ProblemFormat#standard()}. */
        public Builder problemFormat(ProblemFormat format) {
            this.problems = requireNonNull(format, "format");
            return this;
        }

        /** Adds to the response headers that are never stored: cookies, and those of one connection or one request. */
        public Builder omitHeaders(String first, String... more) {
            rules.omitHeaders(first, more);
            return this;
        }

        /**
         * Sets the largest request body. A larger one gets 413. The default is 10 MiB, and the most 1 GiB. Bodies share a sixteenth
         * of the heap, and those that do not fit go to {@code java.io.tmpdir}.
         */
        public Builder maxRequestBytes(long maxRequestBytes) {
            rules.maxRequestBytes(maxRequestBytes);
            return this;
        }

        /**
         * Returns the filter.
         *
         * @throws IllegalStateException if there is no scope
         * @throws IllegalArgumentException if {@code maxRequestBytes} is outside its limits
         */
        public IdempotencyWebFilter build() {
            if (scope == null) {
                throw new IllegalStateException(
                        "The filter needs a scope that says who is calling, or one caller could get another's answer. For example:"
                                + " .scope(exchange -> exchange.getPrincipal().map(user -> IdempotencyScope.of(user.getName())))");
            }
            HttpRules built = rules.build();
            return new IdempotencyWebFilter(
                    built, new Identifier(built, scope, key, fingerprint, alsoCompared), problems);
        }
    }
}
