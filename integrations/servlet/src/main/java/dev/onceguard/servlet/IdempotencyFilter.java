package dev.onceguard.servlet;

import static java.util.Objects.requireNonNull;

import dev.onceguard.IdempotencyException;
import dev.onceguard.IdempotencyGuard;
import dev.onceguard.IdempotencyKey;
import dev.onceguard.IdempotencyScope;
import dev.onceguard.PayloadFingerprint;
import dev.onceguard.Reservation;
import dev.onceguard.ResultCodec;
import dev.onceguard.http.Decision;
import dev.onceguard.http.HttpOptions;
import dev.onceguard.http.HttpRules;
import dev.onceguard.http.ProblemFormat;
import dev.onceguard.http.Refusal;
import dev.onceguard.http.StoragePolicy;
import dev.onceguard.http.internal.body.Spool;
import dev.onceguard.http.internal.body.WorkingMemory;
import dev.onceguard.http.internal.format.Form;
import dev.onceguard.servlet.internal.exchange.Exchange;
import dev.onceguard.servlet.internal.exchange.GuardedRequest;
import dev.onceguard.servlet.internal.request.Identifier;
import dev.onceguard.servlet.internal.request.RequestBody;
import dev.onceguard.servlet.internal.response.Problems;
import dev.onceguard.servlet.internal.response.Replay;
import jakarta.servlet.DispatcherType;
import jakarta.servlet.Filter;
import jakarta.servlet.FilterChain;
import jakarta.servlet.RequestDispatcher;
import jakarta.servlet.ServletException;
import jakarta.servlet.ServletRequest;
import jakarta.servlet.ServletResponse;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Function;
import java.util.function.IntPredicate;
import org.jspecify.annotations.Nullable;

/**
 * Runs a request once per idempotency key, and replays its response.
 *
 * <pre>{@code
 * Filter filter = IdempotencyFilter.builder(guard)
 *         .scope(request -> IdempotencyScope.of(request.getRemoteUser()))
 *         .build();
 * }</pre>
 *
 * <p>Map it after authentication, with async support, for the dispatcher types {@code REQUEST} and {@code ASYNC}. If
 * several of these filters meet one request, the first that finds a key guards it. Immutable and thread-safe.
 */
public final class IdempotencyFilter implements Filter {

    /** The response header that is {@code true} on a replay. */
    public static final String REPLAYED_HEADER = HttpRules.REPLAYED_HEADER;

    final HttpRules rules;
    final Problems problems;
    private final boolean deferred;

    /** Null if a framework finds the identity, and the body is left to it. */
    final @Nullable Identifier identifier;

    private final AtomicLong budget;

    private IdempotencyFilter(Builder builder, HttpRules rules, boolean deferred) {
        this.rules = rules;
        this.problems = new Problems(builder.problems);
        this.deferred = deferred;
        this.identifier = builder.scope == null
                ? null
                : new Identifier(
                        rules,
                        builder.scope,
                        builder.key,
                        builder.fingerprint,
                        builder.alsoCompared,
                        builder.workingMemory);
        this.budget = builder.budget;
    }

    /** Starts a filter, which needs a {@linkplain Builder#scope scope}. */
    public static Builder builder(IdempotencyGuard guard) {
        return new Builder(guard);
    }

    /**
     * Returns the reservation of a request that is being guarded, for its {@link Reservation#downstreamKey}, its steps,
     * or {@link Reservation#completeIn} with {@link ResultCodec#response()}. The filter ends it.
     */
    public static Optional<Reservation> reservation(ServletRequest request) {
        return Exchange.of(request).map(Exchange::reservation);
    }

    /**
     * Returns the key in the request's header as the filter reads it, for a handler that uses a guard itself.
     *
     * @throws dev.onceguard.InvalidKeyException if it is malformed, or there are two different ones
     */
    public static Optional<IdempotencyKey> headerKey(HttpServletRequest request) {
        return HttpRules.parseKey(Identifier.keyHeaders(request));
    }

    /** Whether a response with this status is stored, unless {@link Builder#storeWhen} says otherwise. */
    public static boolean isStoredByDefault(int status) {
        return StoragePolicy.isFinalAnswer(status);
    }

    /** Whether a response header of this name is stored, unless {@link Builder#omitHeaders} names it. */
    public static boolean isHeaderStoredByDefault(String header) {
        return StoragePolicy.outlivesItsRequest(header);
    }

    /** Answers with the problem that the filter would send for this exception, for a handler that uses a guard itself. */
    public static void sendProblem(IdempotencyException exception, HttpServletResponse response) throws IOException {
        Problems.send(Refusal.of(exception).response(), response);
    }

    /** Like {@link #sendProblem(IdempotencyException, HttpServletResponse)}, with the application's own body. */
    public static void sendProblem(
            IdempotencyException exception,
            HttpServletRequest request,
            HttpServletResponse response,
            ProblemFormat<? super HttpServletRequest> format)
            throws IOException {
        new Problems(format).send(Refusal.of(exception), request, response);
    }

    @Override
    public void doFilter(ServletRequest request, ServletResponse response, FilterChain chain)
            throws IOException, ServletException {
        Exchange running = Exchange.of(request).orElse(null);
        if (running != null && request.getDispatcherType() == DispatcherType.ASYNC) {
            running.dispatch(request, response, chain);
        } else if (running == null
                && request instanceof HttpServletRequest http
                && response instanceof HttpServletResponse httpResponse
                && isGuarded(http)) {
            try {
                guard(http, httpResponse, chain);
            } catch (Refusal refusal) {
                problems.send(refusal, http, httpResponse);
            } catch (Form.Malformed e) {
                if (httpResponse.isCommitted()) {
                    throw e;
                }
                httpResponse.sendError(HttpServletResponse.SC_BAD_REQUEST, e.getMessage());
            }
        } else {
            chain.doFilter(request, response);
        }
    }

    /** A forward counts, since a request may reach this filter only after its path was rewritten. */
    private boolean isGuarded(HttpServletRequest request) {
        return rules.guards(request.getMethod())
                && (request.getDispatcherType() == DispatcherType.REQUEST
                        || request.getDispatcherType() == DispatcherType.FORWARD)
                && request.getAttribute(RequestDispatcher.ERROR_STATUS_CODE) == null;
    }

    private void guard(HttpServletRequest request, HttpServletResponse response, FilterChain chain)
            throws IOException, ServletException, Refusal {
        RequestBody body =
                identifier != null && identifier.needsBody(request) ? RequestBody.read(request, rules, budget) : null;
        try {
            if (deferred) {
                new DeferredClaim(this, request, body, response).run(chain);
                return;
            }
            Identifier.Identity identity = requireNonNull(identifier).identify(request, body);
            if (identity == null) {
                chain.doFilter(body == null ? request : new GuardedRequest(request, body, response), response);
                return;
            }
            Decision decision = rules.decide(identity.scope(), identity.key(), identity.fingerprint());
            if (decision instanceof Decision.Run run) {
                new Exchange(rules, problems, run.reservation(), new GuardedRequest(request, body, response))
                        .run(chain);
            } else if (decision instanceof Decision.Replay replay) {
                Replay.send(replay.stored(), response, Replay.headersOf(response));
            }
        } finally {
            if (body != null) {
                body.filterReturns(request);
            }
        }
    }

    /** Collects a filter's settings. Not thread-safe. */
    public static final class Builder extends HttpOptions<Builder> {

        private @Nullable Function<? super HttpServletRequest, @Nullable IdempotencyScope> scope;
        private @Nullable Function<? super HttpServletRequest, @Nullable String> key;
        private @Nullable Function<? super HttpServletRequest, PayloadFingerprint> fingerprint;
        private @Nullable Function<? super HttpServletRequest, PayloadFingerprint> alsoCompared;
        private ProblemFormat<? super HttpServletRequest> problems = ProblemFormat.standard();
        private AtomicLong budget = Spool.SHARED_BUDGET;
        private WorkingMemory workingMemory = WorkingMemory.SHARED;

        private Builder(IdempotencyGuard guard) {
            super(guard);
        }

        /**
         * Says who is calling, so that one caller never sees another's answer. Required. A request gets 400 if the
         * function returns null, or fails on a null.
         */
        public Builder scope(Function<? super HttpServletRequest, @Nullable IdempotencyScope> scope) {
            this.scope = requireNonNull(scope, "scope");
            return this;
        }

        /**
         * Takes the key from elsewhere than the header, such as a form's token or a webhook's event id. The function may
         * read the parameters or the body, and returns null if there is no key.
         */
        public Builder key(Function<? super HttpServletRequest, @Nullable String> key) {
            this.key = requireNonNull(key, "key");
            return this;
        }

        /**
         * Replaces the whole fingerprint, which by default covers the method, the path, the query and the body. The
         * function may read the parameters or the body. It overrides {@link #bodyFingerprint}.
         */
        public Builder fingerprint(Function<? super HttpServletRequest, PayloadFingerprint> fingerprint) {
            this.fingerprint = requireNonNull(fingerprint, "fingerprint");
            return this;
        }

        /** Adds to the default fingerprint, as for a header that names an account. Records from before this was set still match. */
        public Builder alsoCompare(Function<? super HttpServletRequest, PayloadFingerprint> more) {
            this.alsoCompared = requireNonNull(more, "more");
            return this;
        }

        /** Sets the body of the filter's own answers. The default is {@link ProblemFormat#standard()}. */
        public Builder problemFormat(ProblemFormat<? super HttpServletRequest> format) {
            this.problems = requireNonNull(format, "format");
            return this;
        }

        // Compiled callers link to these by their return type.

        @Override
        public Builder keyRequired(boolean keyRequired) {
            return super.keyRequired(keyRequired);
        }

        @Override
        public Builder methods(String first, String... more) {
            return super.methods(first, more);
        }

        @Override
        public Builder bodyFingerprint(Function<byte[], PayloadFingerprint> bodyFingerprint) {
            return super.bodyFingerprint(bodyFingerprint);
        }

        @Override
        public Builder storeWhen(IntPredicate status) {
            return super.storeWhen(status);
        }

        @Override
        public Builder omitHeaders(String first, String... more) {
            return super.omitHeaders(first, more);
        }

        @Override
        public Builder maxRequestBytes(long maxRequestBytes) {
            return super.maxRequestBytes(maxRequestBytes);
        }

        Builder budget(AtomicLong budget) {
            this.budget = budget;
            return this;
        }

        Builder workingMemory(WorkingMemory workingMemory) {
            this.workingMemory = workingMemory;
            return this;
        }

        /**
         * Returns the filter.
         *
         * @throws IllegalStateException if there is no scope
         * @throws IllegalArgumentException if {@code maxRequestBytes} is outside its limits
         */
        public IdempotencyFilter build() {
            if (scope == null) {
                throw new IllegalStateException(
                        "The filter needs a scope that says who is calling, or one caller could get another's answer."
                                + " For example: .scope(request -> IdempotencyScope.of(request.getRemoteUser()))");
            }
            return new IdempotencyFilter(this, rules(), false);
        }

        /**
         * Returns a filter for a framework, which claims each key from inside the chain through {@link DeferredClaim}. A request
         * that makes no claim runs unguarded. Without a scope, the filter leaves the body unread, and the framework finds the
         * scope, the key and the fingerprint.
         *
         * @throws IllegalArgumentException if {@code maxRequestBytes} is outside its limits
         */
        public IdempotencyFilter buildDeferred() {
            return new IdempotencyFilter(this, rules(), true);
        }
    }
}
