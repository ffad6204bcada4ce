package dev.onceguard.webflux.internal.request;

import dev.onceguard.IdempotencyKey;
import dev.onceguard.IdempotencyScope;
import dev.onceguard.PayloadFingerprint;
import dev.onceguard.http.HttpRules;
import dev.onceguard.webflux.internal.response.HeaderChanges;
import java.security.Principal;
import java.util.List;
import java.util.Objects;
import java.util.function.BiFunction;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.web.server.ServerWebExchange;
import reactor.core.Exceptions;
import reactor.core.publisher.Mono;

/** Finds a request's key, caller and fingerprint, with the functions that the filter's builder was given. */
public record Identifier(
        HttpRules rules,
        Function<? super ServerWebExchange, Mono<IdempotencyScope>> scope,
        @Nullable Function<? super ServerWebExchange, Mono<String>> key,
        @Nullable Function<? super ServerWebExchange, Mono<PayloadFingerprint>> fingerprint,
        @Nullable Function<? super ServerWebExchange, Mono<PayloadFingerprint>> alsoCompared) {

    private static final String ANONYMOUS = "org.springframework.security.authentication.AnonymousAuthenticationToken";

    /** The methods that give one header's values differ between Spring 6 and 7. */
    public static List<String> keyHeaders(ServerWebExchange exchange) {
        return HeaderChanges.copyOf(exchange.getRequest().getHeaders()).getOrDefault(IdempotencyKey.HEADER, List.of());
    }

    /** Spring Security can give all strangers one name, under which each would get the others' answers. A servlet never sees it. */
    public static Mono<Principal> principalOf(ServerWebExchange exchange) {
        return exchange.getPrincipal()
                .filter(user -> Stream.<Class<?>>iterate(user.getClass(), Objects::nonNull, Class::getSuperclass)
                        .noneMatch(type -> type.getName().equals(ANONYMOUS)));
    }

    /** Goes on in one of two ways, or fails with a {@link Refusal}. The body is left alone if the header alone decides against a claim. */
    public Mono<Void> identify(
            ServerWebExchange exchange,
            Function<ServerWebExchange, Mono<Void>> unguarded,
            BiFunction<BufferedExchange, Identity, Mono<Void>> guarded) {
        if (key == null) {
            return Mono.fromCallable(() -> rules.key(keyHeaders(exchange)))
                    .flatMap(found -> found.isEmpty()
                            ? unguarded.apply(exchange)
                            : BufferedExchange.read(exchange, rules, read -> withKey(read, found.get(), guarded)));
        }
        return BufferedExchange.read(
                exchange,
                rules,
                read -> key.apply(read)
                        .singleOptional()
                        .flatMap(text -> Mono.fromCallable(() -> rules.customKey(text.orElse(null))))
                        .flatMap(found ->
                                found.isEmpty() ? unguarded.apply(read) : withKey(read, found.get(), guarded)));
    }

    private Mono<Void> withKey(
            BufferedExchange exchange,
            IdempotencyKey found,
            BiFunction<BufferedExchange, Identity, Mono<Void>> guarded) {
        return callerOf(exchange)
                .flatMap(caller -> fingerprintOf(exchange).map(payload -> new Identity(caller, found, payload)))
                .flatMap(identity -> guarded.apply(exchange, identity));
    }

    /** The rules judge the function's outcome as if it had returned or thrown it. */
    private Mono<IdempotencyScope> callerOf(ServerWebExchange exchange) {
        return Mono.defer(() -> scope.apply(
                        exchange.mutate().principal(principalOf(exchange)).build()))
                .materialize()
                .flatMap(outcome -> Mono.fromCallable(() -> HttpRules.caller(() -> {
                    if (outcome.getThrowable() != null) {
                        throw Exceptions.propagate(outcome.getThrowable());
                    }
                    return outcome.get();
                })));
    }

    private Mono<PayloadFingerprint> fingerprintOf(BufferedExchange exchange) {
        if (fingerprint != null) {
            return orNone(fingerprint.apply(exchange));
        }
        Mono<PayloadFingerprint> byDefault = Fingerprints.of(exchange, rules);
        return alsoCompared == null
                ? byDefault
                : byDefault.flatMap(usual -> orNone(alsoCompared.apply(exchange))
                        .map(more -> usual.and(more).orFormerly(() -> usual)));
    }

    /** As when the function maps a body or a header that this request lacks. */
    private static Mono<PayloadFingerprint> orNone(Mono<PayloadFingerprint> fingerprint) {
        return fingerprint.defaultIfEmpty(PayloadFingerprint.none());
    }
}
