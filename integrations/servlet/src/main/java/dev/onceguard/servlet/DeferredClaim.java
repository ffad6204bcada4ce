package dev.onceguard.servlet;

import dev.onceguard.IdempotencyKey;
import dev.onceguard.IdempotencyScope;
import dev.onceguard.Outcome;
import dev.onceguard.PayloadFingerprint;
import dev.onceguard.StoredResponse;
import dev.onceguard.http.Decision;
import dev.onceguard.http.Refusal;
import dev.onceguard.servlet.internal.exchange.Exchange;
import dev.onceguard.servlet.internal.exchange.GuardedRequest;
import dev.onceguard.servlet.internal.request.Identifier;
import dev.onceguard.servlet.internal.request.RequestBody;
import dev.onceguard.servlet.internal.response.Replay;
import jakarta.servlet.FilterChain;
import jakarta.servlet.ServletException;
import jakarta.servlet.ServletRequest;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import jakarta.servlet.http.HttpServletResponseWrapper;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletionStage;
import org.jspecify.annotations.Nullable;

/**
 * Lets a framework behind a {@linkplain IdempotencyFilter.Builder#buildDeferred deferred filter} claim a request's key after
 * its own checks. The response is recorded from the claim on. A claim that is refused throws an {@link
 * dev.onceguard.IdempotencyException}, which the framework answers. Use it on the thread of the request's dispatch.
 */
public final class DeferredClaim {

    private static final String ATTRIBUTE = DeferredClaim.class.getName();

    private final IdempotencyFilter filter;
    private final HttpServletRequest request;
    private final @Nullable RequestBody body;
    private final HttpServletResponse response;
    private final GuardedRequest passedRequest;

    /** Leads to the container's response until the claim, and from then on through the recording. */
    private final HttpServletResponseWrapper passedResponse;

    private boolean pending = true;
    private @Nullable Exchange exchange;
    private Outcome.@Nullable Replay replay;
    private @Nullable StoredResponse allowed;

    DeferredClaim(
            IdempotencyFilter filter,
            HttpServletRequest request,
            @Nullable RequestBody body,
            HttpServletResponse response) {
        this.filter = filter;
        this.request = request;
        this.body = body;
        this.response = response;
        this.passedRequest = new GuardedRequest(request, body, response);
        this.passedResponse = new HttpServletResponseWrapper(response);
    }

    /** Returns the claim of a request that is passing through a deferred filter. */
    public static Optional<DeferredClaim> of(ServletRequest request) {
        return Optional.ofNullable((DeferredClaim) request.getAttribute(ATTRIBUTE));
    }

    /** True until a claim has said that the handler may run. */
    public boolean isPending() {
        return pending;
    }

    /**
     * Claims the key that the filter's own functions find.
     *
     * @return true if the handler may run, as it also may without a key that is not required. False if it ran before.
     * @throws IllegalStateException if the filter has no scope
     */
    public boolean claim() throws IOException {
        if (filter.identifier == null) {
            throw new IllegalStateException("The filter has no scope, so the claim has to be given one");
        }
        try {
            Identifier.Identity identity = filter.identifier.identify(request, body);
            pending &= identity != null;
            return identity == null || claim(identity.scope(), identity.key(), identity.fingerprint());
        } catch (Refusal refusal) {
            throw refusal.toException();
        }
    }

    /**
     * Claims a key that the framework has found.
     *
     * @return true if the handler may run, and false if it ran before
     * @throws IllegalStateException if the claim is not {@linkplain #isPending pending}
     */
    public boolean claim(IdempotencyScope scope, IdempotencyKey key, PayloadFingerprint fingerprint) {
        if (!pending) {
            throw new IllegalStateException("This request has made its claim");
        }
        Outcome outcome = filter.rules.claim(scope, key, fingerprint);
        if (!(outcome instanceof Outcome.Started started)) {
            replay = (Outcome.Replay) outcome;
            return false;
        }
        pending = false;
        exchange = new Exchange(filter.rules, filter.problems, started.reservation(), passedRequest);
        passedResponse.setResponse(exchange.open());
        return true;
    }

    /**
     * Has the filter send the first response once the chain returns. Without this call, the framework's own answer stands.
     *
     * @throws dev.onceguard.ResultUnavailableException if that response was not kept
     * @throws IllegalStateException if no claim has returned false
     */
    public void allowReplay() {
        if (replay == null) {
            throw new IllegalStateException("This request has nothing to replay");
        }
        allowed = Decision.Replay.of(replay).stored();
    }

    /** Says that the handler is about to run. The answer to a request that never gets so far is not stored, and its key stays unused. */
    public void workBegins() {
        if (exchange != null) {
            exchange.workBegins();
        }
    }

    /**
     * Says when the handler's asynchronous work ends, which matters if the request times out first. The key is then freed
     * only if the stage gives false, for a failure.
     */
    public void workEndsWith(CompletionStage<Boolean> succeeded) {
        if (exchange != null) {
            exchange.work().endsWith(succeeded);
        }
    }

    /**
     * Says that a retry cannot repeat the handler's work, as when that either rolls back or commits with a step. An answer that fails
     * half way then frees the key.
     */
    public void workIsRecoverable() {
        if (exchange != null) {
            exchange.workIsRecoverable();
        }
    }

    /**
     * Says that the handler's result could not be written. Call it before the response is reset for an error, in whichever dispatch
     * that is. If its status is one that is stored, the work counts as done, and that error does not free the key.
     */
    public static void answerFailed(ServletRequest request) {
        Exchange.of(request).ifPresent(Exchange::answerFailed);
    }

    void run(FilterChain chain) throws IOException, ServletException {
        Map<String, List<String>> outerHeaders = Replay.headersOf(response);
        request.setAttribute(ATTRIBUTE, this);
        try {
            chain.doFilter(passedRequest, passedResponse);
        } catch (Throwable e) {
            if (exchange != null) {
                exchange.dispatchThrew();
            }
            throw e;
        } finally {
            request.removeAttribute(ATTRIBUTE);
        }
        if (exchange != null) {
            exchange.dispatchReturned(passedRequest);
        } else if (allowed != null && !response.isCommitted()) {
            Replay.send(allowed, response, outerHeaders);
        }
    }
}
