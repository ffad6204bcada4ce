package dev.onceguard.servlet;

import static java.util.Objects.requireNonNull;

import dev.onceguard.IdempotencyException;
import dev.onceguard.IdempotencyGuard;
import dev.onceguard.IdempotencyKey;
import dev.onceguard.IdempotencyScope;
import dev.onceguard.InvalidKeyException;
import dev.onceguard.Outcome;
import dev.onceguard.PayloadFingerprint;
import dev.onceguard.Reservation;
import dev.onceguard.ResultCodec;
import dev.onceguard.ResultUnavailableException;
import dev.onceguard.StoreUnavailableException;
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
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Function;
import java.util.function.IntPredicate;
import java.util.stream.Collectors;
import java.util.stream.Stream;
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
    public static final String REPLAYED_HEADER = "Idempotent-Replayed";

    private final IdempotencyGuard guard;
    private final Set<String> methods;
    private final Function<? super HttpServletRequest, @Nullable IdempotencyScope> scope;
    private final @Nullable Function<? super HttpServletRequest, @Nullable String> key;
    private final boolean keyRequired;
    private final @Nullable Function<? super HttpServletRequest, PayloadFingerprint> fingerprint;
    private final @Nullable Function<byte[], PayloadFingerprint> bodyFingerprint;
    private final long maxRequestBytes;
    private final MemoryBudget budget;
    private final WorkingMemory workingMemory;
    private final StoragePolicy policy;
    private final Filter beforeReplay;

    private IdempotencyFilter(Builder builder, Function<? super HttpServletRequest, @Nullable IdempotencyScope> scope) {
        this.guard = builder.guard;
        this.methods = builder.methods;
        this.scope = scope;
        this.key = builder.key;
        this.keyRequired = builder.keyRequired;
        this.fingerprint = builder.fingerprint;
        this.bodyFingerprint = builder.bodyFingerprint;
        this.maxRequestBytes = builder.maxRequestBytes;
        this.beforeReplay = builder.beforeReplay;
        this.budget = builder.budget;
        this.workingMemory = builder.workingMemory;
        this.policy = new StoragePolicy(builder.storeWhen, Set.copyOf(builder.omittedHeaders));
    }

    /** Starts a filter, which needs a {@linkplain Builder#scope scope}. */
    public static Builder builder(IdempotencyGuard guard) {
        return new Builder(requireNonNull(guard, "guard"));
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
        return Optional.ofNullable(Keys.parseHeader(request));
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
        Problem.of(exception).send(response);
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
                refusal.send(httpResponse);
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
        return methods.contains(request.getMethod())
                && (request.getDispatcherType() == DispatcherType.REQUEST
                        || request.getDispatcherType() == DispatcherType.FORWARD)
                && request.getAttribute(RequestDispatcher.ERROR_STATUS_CODE) == null;
    }

    private void guard(HttpServletRequest request, HttpServletResponse response, FilterChain chain)
            throws IOException, ServletException, Refusal {
        IdempotencyKey inHeader = key == null ? Keys.fromHeader(request) : null;
        if (key == null && inHeader == null) {
            refuseIfKeyIsRequired("Send an " + IdempotencyKey.HEADER + " header with this request.");
            chain.doFilter(request, response);
            return;
        }
        RequestBody body = RequestBody.read(request, maxRequestBytes, budget);
        try {
            IdempotencyKey found =
                    key == null ? inHeader : Keys.of(body.<@Nullable String>showTo(key, request, workingMemory));
            if (found == null) {
                refuseIfKeyIsRequired("This request has no idempotency key.");
                chain.doFilter(new GuardedRequest(body.openFor(request), body, response, null), response);
            } else {
                runOrReplay(found, request, body, response, chain);
            }
        } finally {
            body.lifetime().filterReturns(request);
        }
    }

    private void refuseIfKeyIsRequired(String detail) throws Refusal {
        if (keyRequired) {
            throw Problem.MISSING_KEY.because(detail);
        }
    }

    private void runOrReplay(
            IdempotencyKey found,
            HttpServletRequest request,
            RequestBody body,
            HttpServletResponse response,
            FilterChain chain)
            throws IOException, ServletException, Refusal {
        Outcome outcome = begin(
                callerOf(request, body),
                found,
                fingerprint != null
                        ? body.showTo(fingerprint, request, workingMemory)
                        : RequestFingerprint.of(request, body, bodyFingerprint, workingMemory));
        if (outcome instanceof Outcome.Started started) {
            new Exchange(guard, started.reservation(), policy, response).run(request, body, chain);
        } else if (outcome instanceof Outcome.Replay replay) {
            checkAndReplay(replay, new GuardedRequest(body.openFor(request), body, response, null), response);
        } else if (outcome instanceof Outcome.InProgress busy) {
            throw Problem.inProgress(busy.retryAfter());
        } else {
            throw Problem.mismatch();
        }
    }

    private void checkAndReplay(Outcome.Replay replay, HttpServletRequest request, HttpServletResponse response)
            throws IOException, ServletException, Refusal {
        Map<String, List<String>> outerHeaders = Replay.headersOf(response);
        AtomicBoolean allowed = new AtomicBoolean();
        beforeReplay.doFilter(request, response, (passed, unused) -> allowed.set(true));
        if (allowed.get()) {
            Replay.send(replay, response, outerHeaders);
        }
    }

    private IdempotencyScope callerOf(HttpServletRequest request, RequestBody body) throws Refusal {
        IdempotencyScope caller;
        try {
            caller = body.<@Nullable IdempotencyScope>showTo(scope, request, workingMemory);
        } catch (InvalidKeyException | NullPointerException e) {
            // What of(request.getRemoteUser()) and request.getUserPrincipal().getName() throw for a stranger.
            Log.LOGGER.log(System.Logger.Level.DEBUG, "The scope function found no caller", e);
            caller = null;
        }
        if (caller == null) {
            throw Problem.MISSING_CALLER.because(
                    "A key belongs to its caller, and this request does not say who that is.");
        }
        return caller;
    }

    private Outcome begin(IdempotencyScope caller, IdempotencyKey found, PayloadFingerprint payload) throws Refusal {
        try {
            return guard.begin(caller, found, payload);
        } catch (ResultUnavailableException e) {
            throw Problem.of(e);
        } catch (StoreUnavailableException e) {
            Log.LOGGER.log(System.Logger.Level.WARNING, "A request is refused with 503, since the store failed", e);
            throw Problem.of(e);
        }
    }

    /** Collects a filter's settings. Not thread-safe. */
    public static final class Builder {

        private final IdempotencyGuard guard;
        private final Set<String> omittedHeaders = new HashSet<>();
        private Set<String> methods = Set.of("POST", "PATCH");
        private @Nullable Function<? super HttpServletRequest, @Nullable IdempotencyScope> scope;
        private @Nullable Function<? super HttpServletRequest, @Nullable String> key;
        private boolean keyRequired = true;
        private @Nullable Function<? super HttpServletRequest, PayloadFingerprint> fingerprint;
        private @Nullable Function<byte[], PayloadFingerprint> bodyFingerprint;
        private @Nullable IntPredicate storeWhen;
        private Filter beforeReplay = (request, response, replay) -> replay.doFilter(request, response);
        private long maxRequestBytes = 10 << 20;
        private MemoryBudget budget = MemoryBudget.SHARED;
        private WorkingMemory workingMemory = WorkingMemory.SHARED;

        private Builder(IdempotencyGuard guard) {
            this.guard = guard;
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

        /** Sets whether a request without a key gets 400, which is the default, or runs unguarded. */
        public Builder keyRequired(boolean keyRequired) {
            this.keyRequired = keyRequired;
            return this;
        }

        /** Sets the HTTP methods to guard. The default is POST and PATCH. */
        public Builder methods(String first, String... more) {
            this.methods = Stream.concat(Stream.of(first), Stream.of(more))
                    .map(method -> method.toUpperCase(Locale.ROOT))
                    .collect(Collectors.toUnmodifiableSet());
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

        /**
         * Sets how a body is compared, unless it is a form or an upload. The default is byte for byte. The method, the
         * path and the query still count. The function must not change the array.
         */
        public Builder bodyFingerprint(Function<byte[], PayloadFingerprint> bodyFingerprint) {
            this.bodyFingerprint = requireNonNull(bodyFingerprint, "bodyFingerprint");
            return this;
        }

        /**
         * Sets which statuses are stored. After any other, the same request may run again. The default is 2xx, 3xx and
         * 4xx, except 401, 403, 408, 409, 425, 429 and any with {@code Retry-After}. An exception, or an asynchronous timeout that nothing
         * answers, counts as 500.
         */
        public Builder storeWhen(IntPredicate status) {
            this.storeWhen = requireNonNull(status, "status");
            return this;
        }

        /**
         * Sets a check for each replay, which passes nothing that is mapped after this filter. The check may read the body. It
         * calls its chain to allow the replay, or else answers the request itself.
         */
        public Builder beforeReplay(Filter check) {
            this.beforeReplay = requireNonNull(check, "check");
            return this;
        }

        /** Adds to the response headers that are never stored: cookies, and those of one connection or one request. */
        public Builder omitHeaders(String first, String... more) {
            Stream.concat(Stream.of(first), Stream.of(more))
                    .forEach(name -> omittedHeaders.add(name.toLowerCase(Locale.ROOT)));
            return this;
        }

        /**
         * Sets the largest request body. A larger one gets 413. The default is 10 MiB, and the most 1 GiB. Bodies share
         * a sixteenth of the heap, and those that do not fit go to the container's temporary directory.
         */
        public Builder maxRequestBytes(long maxRequestBytes) {
            this.maxRequestBytes = maxRequestBytes;
            return this;
        }

        Builder budget(MemoryBudget budget) {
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
            if (maxRequestBytes < 0 || maxRequestBytes > 1 << 30) {
                throw new IllegalArgumentException(
                        "maxRequestBytes must be from 0 to 1 GiB, but is " + maxRequestBytes);
            }
            return new IdempotencyFilter(this, scope);
        }
    }
}
