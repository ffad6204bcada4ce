package dev.onceguard.webflux;

import static java.util.Objects.requireNonNull;

import dev.onceguard.IdempotencyException;
import dev.onceguard.IdempotencyGuard;
import dev.onceguard.IdempotencyKey;
import dev.onceguard.IdempotencyScope;
import dev.onceguard.PayloadFingerprint;
import dev.onceguard.Reservation;
import dev.onceguard.http.HttpOptions;
import dev.onceguard.http.HttpRules;
import dev.onceguard.http.ProblemFormat;
import dev.onceguard.http.Refusal;
import dev.onceguard.webflux.internal.exchange.Execution;
import dev.onceguard.webflux.internal.request.BufferedExchange;
import dev.onceguard.webflux.internal.request.Identifier;
import dev.onceguard.webflux.internal.request.Identity;
import dev.onceguard.webflux.internal.response.Answers;
import java.util.Optional;
import java.util.function.Function;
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
    private final ProblemFormat<? super ServerWebExchange> problems;

    private IdempotencyWebFilter(
            HttpRules rules, Identifier identifier, ProblemFormat<? super ServerWebExchange> problems) {
        this.rules = rules;
        this.identifier = identifier;
        this.problems = problems;
    }

    /** Starts a filter, which needs a {@linkplain Builder#scope scope}. */
    public static Builder builder(IdempotencyGuard guard) {
        return new Builder(guard);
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
            IdempotencyException exception,
            ServerWebExchange exchange,
            ProblemFormat<? super ServerWebExchange> format) {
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

    private static Mono<Void> send(
            Refusal refusal, ServerWebExchange exchange, ProblemFormat<? super ServerWebExchange> format) {
        return Mono.defer(() -> Answers.send(refusal.response(format, exchange), exchange.getResponse()));
    }

    /** Collects a filter's settings. Its functions may read the body or the form, and must not block. Not thread-safe. */
    public static final class Builder extends HttpOptions<Builder> {
        private @Nullable Function<? super ServerWebExchange, Mono<IdempotencyScope>> scope;
        private @Nullable Function<? super ServerWebExchange, Mono<String>> key;
        private @Nullable Function<? super ServerWebExchange, Mono<PayloadFingerprint>> fingerprint;
        private @Nullable Function<? super ServerWebExchange, Mono<PayloadFingerprint>> alsoCompared;
        private ProblemFormat<? super ServerWebExchange> problems = ProblemFormat.standard();

        private Builder(IdempotencyGuard guard) {
            super(guard);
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

        /** Replaces the whole fingerprint, which by default covers the method, the path, the query and the body. */
        public Builder fingerprint(Function<? super ServerWebExchange, Mono<PayloadFingerprint>> fingerprint) {
            this.fingerprint = requireNonNull(fingerprint, "fingerprint");
            return this;
        }

        /** Adds to the default fingerprint, as for a header that names an account. Records from before this was set still match. */
        public Builder alsoCompare(Function<? super ServerWebExchange, Mono<PayloadFingerprint>> more) {
            this.alsoCompared = requireNonNull(more, "more");
            return this;
        }

        /** Sets the body of the filter's own answers. The default is {@link ProblemFormat#standard()}. */
        public Builder problemFormat(ProblemFormat<? super ServerWebExchange> format) {
            this.problems = requireNonNull(format, "format");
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
            HttpRules built = rules();
            return new IdempotencyWebFilter(
                    built, new Identifier(built, scope, key, fingerprint, alsoCompared), problems);
        }
    }
}
