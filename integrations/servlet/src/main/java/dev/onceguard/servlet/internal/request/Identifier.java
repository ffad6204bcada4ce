package dev.onceguard.servlet.internal.request;

import static java.util.Objects.requireNonNull;

import dev.onceguard.IdempotencyKey;
import dev.onceguard.IdempotencyScope;
import dev.onceguard.InvalidKeyException;
import dev.onceguard.PayloadFingerprint;
import dev.onceguard.http.HttpRules;
import dev.onceguard.http.Refusal;
import dev.onceguard.http.RequestFingerprint;
import dev.onceguard.http.internal.body.Spool;
import dev.onceguard.http.internal.body.WorkingMemory;
import jakarta.servlet.http.HttpServletRequest;
import java.io.IOException;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Finds a request's key, caller and fingerprint, with the functions that the filter's builder was given. */
public record Identifier(
        HttpRules rules,
        Function<? super HttpServletRequest, @Nullable IdempotencyScope> scope,
        @Nullable Function<? super HttpServletRequest, @Nullable String> key,
        @Nullable Function<? super HttpServletRequest, PayloadFingerprint> fingerprint,
        @Nullable Function<? super HttpServletRequest, PayloadFingerprint> alsoCompared,
        WorkingMemory memory) {

    public record Identity(IdempotencyScope scope, IdempotencyKey key, PayloadFingerprint fingerprint) {}

    public static List<String> keyHeaders(HttpServletRequest request) {
        return Collections.list(request.getHeaders(IdempotencyKey.HEADER));
    }

    /** False if the header alone shows that the request runs unguarded, or is refused. */
    public boolean needsBody(HttpServletRequest request) {
        try {
            return key != null || HttpRules.parseKey(keyHeaders(request)).isPresent();
        } catch (InvalidKeyException e) {
            return false;
        }
    }

    /** Returns null for a request that may run without a key. {@code body} is null unless it is {@linkplain #needsBody needed}. */
    public @Nullable Identity identify(HttpServletRequest request, @Nullable RequestBody body)
            throws IOException, Refusal {
        Optional<IdempotencyKey> found = key == null || body == null
                ? rules.key(keyHeaders(request))
                : body.showTo(shown -> rules.customKey(key.apply(shown)), request, memory);
        if (found.isEmpty()) {
            return null;
        }
        var caller = requireNonNull(body).showTo(shown -> HttpRules.caller(() -> scope.apply(shown)), request, memory);
        return new Identity(caller, found.get(), fingerprintOf(request, body));
    }

    private PayloadFingerprint fingerprintOf(HttpServletRequest request, RequestBody body) throws IOException, Refusal {
        if (fingerprint != null) {
            return body.showTo(fingerprint::apply, request, memory);
        }
        PayloadFingerprint usual = usualFingerprint(request, body);
        return alsoCompared == null
                ? usual
                : usual.and(body.showTo(alsoCompared::apply, request, memory)).orFormerly(() -> usual);
    }

    private PayloadFingerprint usualFingerprint(HttpServletRequest request, RequestBody body)
            throws IOException, Refusal {
        RequestFingerprint head = rules.fingerprint(
                request.getMethod(), request.getRequestURI(), request.getQueryString(), RequestBody.typeOf(request));
        Spool content = body.content();
        if (body.parts() != null) {
            return head.withParts(Parts.summarise(body.parts()));
        } else if (content.size() == 0 && RequestBody.isForm(request)) {
            return head.withParameters(request.getParameterMap());
        } else if (!content.isSmall() && head.streams()) {
            return head.with(content.open());
        }
        try (WorkingMemory.Turn turn = memory.turnFor(content.size())) {
            turn.await();
            turn.refuseIfMissed();
            return head.with(content.toArray());
        }
    }
}
