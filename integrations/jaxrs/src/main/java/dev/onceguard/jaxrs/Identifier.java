package dev.onceguard.jaxrs;

import static java.util.Objects.requireNonNullElse;

import dev.onceguard.IdempotencyKey;
import dev.onceguard.IdempotencyScope;
import dev.onceguard.PayloadFingerprint;
import dev.onceguard.http.HttpRules;
import dev.onceguard.http.Refusal;
import dev.onceguard.http.RequestFingerprint;
import dev.onceguard.http.internal.body.WorkingMemory;
import jakarta.ws.rs.container.ContainerRequestContext;
import jakarta.ws.rs.core.HttpHeaders;
import java.io.IOException;
import java.net.URI;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Finds a request's key, caller and fingerprint, with the functions that the feature's builder was given. */
record Identifier(
        HttpRules rules,
        Function<? super ContainerRequestContext, IdempotencyScope> scope,
        @Nullable Function<? super ContainerRequestContext, @Nullable String> key,
        @Nullable Function<? super ContainerRequestContext, PayloadFingerprint> fingerprint,
        @Nullable Function<? super ContainerRequestContext, PayloadFingerprint> alsoCompared) {

    record Identity(IdempotencyScope caller, IdempotencyKey key, PayloadFingerprint fingerprint) {}

    /** Whether the header alone lets the request pass unguarded. */
    boolean passes(ContainerRequestContext request) throws Refusal {
        return key == null && headerKey(request).isEmpty();
    }

    /** Returns nothing if the request may run unguarded. */
    Optional<Identity> identify(ContainerRequestContext request, Body body) throws IOException, Refusal {
        URI uri = request.getUriInfo().getRequestUri();
        RequestFingerprint head = rules.fingerprint(
                request.getMethod(),
                uri.getRawPath(),
                uri.getRawQuery(),
                request.getHeaderString(HttpHeaders.CONTENT_TYPE));
        boolean mayLoadBody = !head.streams() || key != null || fingerprint != null || alsoCompared != null;
        try (WorkingMemory.Turn turn = body.awaitMemory(mayLoadBody)) {
            Optional<IdempotencyKey> found =
                    key == null ? headerKey(request) : rules.customKey(key.apply(body.rewound()));
            if (found.isEmpty()) {
                return Optional.empty();
            }
            IdempotencyScope caller = HttpRules.caller(() -> scope.apply(body.rewound()));
            return Optional.of(new Identity(caller, found.get(), fingerprintOf(head, body)));
        } finally {
            body.rewound();
        }
    }

    private Optional<IdempotencyKey> headerKey(ContainerRequestContext request) throws Refusal {
        return rules.key(requireNonNullElse(request.getHeaders().get(IdempotencyKey.HEADER), List.of()));
    }

    private PayloadFingerprint fingerprintOf(RequestFingerprint head, Body body) throws IOException {
        if (fingerprint != null) {
            return fingerprint.apply(body.rewound());
        }
        PayloadFingerprint usual = body.fingerprint(head);
        return alsoCompared == null
                ? usual
                : usual.and(alsoCompared.apply(body.rewound())).orFormerly(() -> usual);
    }
}
