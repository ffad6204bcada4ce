package dev.onceguard.servlet;

import dev.onceguard.IdempotencyKey;
import dev.onceguard.IdempotencyScope;
import dev.onceguard.InvalidKeyException;
import dev.onceguard.PayloadFingerprint;
import jakarta.servlet.http.HttpServletRequest;
import java.io.IOException;
import java.util.function.BiFunction;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Finds a request's key, caller and fingerprint, with the functions that the filter's builder was given. */
record Identifier(
        Function<? super HttpServletRequest, @Nullable IdempotencyScope> scope,
        @Nullable Function<? super HttpServletRequest, @Nullable String> key,
        boolean keyRequired,
        @Nullable Function<? super HttpServletRequest, PayloadFingerprint> fingerprint,
        @Nullable BiFunction<HttpServletRequest, byte[], PayloadFingerprint> bodyFingerprint,
        @Nullable Function<? super HttpServletRequest, PayloadFingerprint> alsoCompared,
        WorkingMemory memory) {

    record Identity(IdempotencyScope scope, IdempotencyKey key, PayloadFingerprint fingerprint) {}

    /** False if the header alone shows that the request runs unguarded, or is refused. */
    boolean needsBody(HttpServletRequest request) {
        try {
            return key != null || Keys.parseHeader(request) != null;
        } catch (InvalidKeyException e) {
            return false;
        }
    }

    /** Returns null for a request that may run without a key. {@code body} is null unless it is {@linkplain #needsBody needed}. */
    @Nullable
    Identity identify(HttpServletRequest request, @Nullable RequestBody body) throws IOException, Refusal {
        IdempotencyKey found = key == null || body == null
                ? Keys.fromHeader(request)
                : Keys.of(body.<@Nullable String>showTo(key, request, memory));
        if (found != null && body != null) {
            return new Identity(callerOf(request, body), found, fingerprintOf(request, body));
        }
        if (keyRequired) {
            throw Problem.MISSING_KEY.because(
                    key == null
                            ? "Send an " + IdempotencyKey.HEADER + " header with this request."
                            : "This request has no idempotency key.");
        }
        return null;
    }

    private IdempotencyScope callerOf(HttpServletRequest request, RequestBody body) throws Refusal {
        IdempotencyScope caller;
        try {
            caller = body.<@Nullable IdempotencyScope>showTo(scope, request, memory);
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

    private PayloadFingerprint fingerprintOf(HttpServletRequest request, RequestBody body) throws IOException, Refusal {
        if (fingerprint != null) {
            return body.showTo(fingerprint, request, memory);
        }
        var ofBody = bodyFingerprint;
        PayloadFingerprint usual = RequestFingerprint.of(
                request, body, ofBody == null ? null : bytes -> ofBody.apply(request, bytes), memory);
        return alsoCompared == null
                ? usual
                : usual.and(body.showTo(alsoCompared, request, memory)).orFormerly(() -> usual);
    }
}
