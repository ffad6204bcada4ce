package dev.onceguard.spring.internal.webflux;

import dev.onceguard.IdempotencyException;
import dev.onceguard.IdempotencyScope;
import dev.onceguard.InvalidKeyException;
import dev.onceguard.PayloadFingerprint;
import dev.onceguard.Reservation;
import dev.onceguard.http.HttpRules;
import dev.onceguard.http.Refusal;
import dev.onceguard.json.JsonFingerprint;
import dev.onceguard.spring.internal.aop.Declaration;
import dev.onceguard.spring.internal.aop.GuardedMethod;
import dev.onceguard.spring.internal.expression.Spel;
import dev.onceguard.spring.internal.web.AccessCheck;
import dev.onceguard.spring.internal.web.DeclaredHeaders;
import dev.onceguard.webflux.IdempotencyWebFilter;
import dev.onceguard.webflux.internal.exchange.Execution;
import dev.onceguard.webflux.internal.request.BufferedExchange;
import dev.onceguard.webflux.internal.request.Fingerprints;
import dev.onceguard.webflux.internal.request.Identifier;
import dev.onceguard.webflux.internal.request.Identity;
import dev.onceguard.webflux.internal.response.Answers;
import dev.onceguard.webflux.internal.response.HeaderChanges;
import java.lang.reflect.Method;
import java.security.Principal;
import java.util.List;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.core.MethodParameter;
import org.springframework.core.annotation.AnnotatedMethod;
import org.springframework.http.HttpCookie;
import org.springframework.http.HttpStatus;
import org.springframework.http.server.reactive.ServerHttpRequest;
import org.springframework.web.bind.annotation.ModelAttribute;
import org.springframework.web.bind.annotation.RequestBody;
import org.springframework.web.method.HandlerMethod;
import org.springframework.web.server.ServerWebExchange;
import reactor.core.publisher.Mono;

/** Serves the requests of one annotated method: finds what they claim, and runs or replays them. */
final class Route {
    private static final Object[] NO_ARGUMENTS = {};

    private final GuardedMethod method;
    private final Declaration declaration;
    private final Dispatcher dispatcher;
    private final HttpRules rules;
    private final DeclaredHeaders headers;
    private final boolean readsItsOwnBody;

    Route(GuardedMethod method, Dispatcher dispatcher, WebFluxSettings settings) {
        this.method = method;
        this.declaration = method.declaration;
        this.dispatcher = dispatcher;
        this.headers = new DeclaredHeaders(declaration.method, settings.placeholders());
        this.readsItsOwnBody = readsItsOwnBody(declaration.method);
        this.rules = HttpRules.builder(method.guard())
                .storeWhen(settings.storedStatuses())
                .keyRequired(declaration.keyRequired)
                .jsonFingerprint(JsonFingerprint.create()::of)
                .maxRequestBytes(settings.maxRequestBytes())
                .build();
        StandIn.prepare(declaration.type);
    }

    Mono<Void> serve(ServerWebExchange exchange, HandlerMethod handler) {
        return Mono.deferContextual(context -> {
                    boolean claimsByHeader = declaration.key == null && !declaration.needsArguments();
                    if (claimsByHeader && Execution.isRunning(exchange, context)) {
                        // The application's own filter has claimed that key.
                        return run(exchange, handler, context.get(Reservation.class), () -> {});
                    }
                    return declaration.needsArguments()
                            ? BufferedExchange.read(exchange, rules, read -> claimByArguments(read, handler))
                            : claimByRequest(exchange, handler);
                })
                .onErrorResume(Refusal.class, refusal -> dispatcher.fail(exchange, handler, refusal.toException()))
                .onErrorResume(InvalidKeyException.class, invalid -> dispatcher.fail(exchange, handler, invalid))
                .onErrorResume(ExpressionFailed.class, failed -> dispatcher.fail(exchange, handler, failed.thrown));
    }

    /** Before the arguments are resolved, since the first run may have deleted the entity in the path. */
    private Mono<Void> claimByRequest(ServerWebExchange exchange, HandlerMethod handler) {
        Spel key = declaration.key;
        ServerHttpRequest request = exchange.getRequest();
        Identifier identifier = new Identifier(
                rules,
                read -> scopeOf(read, NO_ARGUMENTS),
                key == null ? null : read -> evaluate(() -> key.text(NO_ARGUMENTS, request)),
                declaration.fingerprint == null
                        ? null
                        : read -> evaluate(() -> method.fingerprint(NO_ARGUMENTS, request)),
                headers.isEmpty() ? null : read -> Mono.fromSupplier(() -> fingerprintOfHeaders(request)));
        return identifier.identify(
                exchange,
                unguarded -> run(unguarded, handler, null, () -> {}),
                (read, identity) -> claim(read, handler, identity, () -> argumentsOfReplay(read, handler)));
    }

    private Mono<Void> claimByArguments(BufferedExchange exchange, HandlerMethod handler) {
        ServerHttpRequest request = exchange.getRequest();
        return new Rehearsal(exchange, handler)
                .arguments(dispatcher.ordinary, invalid -> dispatcher.write(exchange, invalid))
                .flatMap(arguments -> evaluate(() -> method.key(
                                arguments,
                                request,
                                () -> IdempotencyWebFilter.headerKey(exchange).orElse(null)))
                        .flatMap(key -> scopeOf(exchange, arguments)
                                .zipWith(
                                        fingerprintOf(exchange, arguments),
                                        (scope, payload) -> new Identity(scope, key, payload)))
                        .singleOptional()
                        .flatMap(identity -> identity.isEmpty()
                                ? run(exchange, handler, null, () -> {})
                                : claim(exchange, handler, identity.get(), () -> Mono.just(arguments)))
                        // A refusal would tell a stranger that the key is in use.
                        .onErrorResume(
                                Refusal.class,
                                refusal -> ifAllowed(
                                        exchange, handler, () -> Mono.just(arguments), () -> Mono.error(refusal))));
    }

    private Mono<PayloadFingerprint> fingerprintOf(BufferedExchange exchange, @Nullable Object[] arguments) {
        Mono<PayloadFingerprint> declared = evaluate(() -> method.currentFingerprint(arguments, exchange.getRequest()));
        return declaration.fingerprint == null && readsItsOwnBody
                ? declared.zipWith(Fingerprints.of(exchange, rules), PayloadFingerprint::and)
                : declared;
    }

    /** Such a method's arguments say nothing of what was sent. */
    private static boolean readsItsOwnBody(Method method) {
        MethodParameter[] parameters = new AnnotatedMethod(method).getMethodParameters();
        return Stream.of(method.getParameterTypes())
                        .anyMatch(type -> type == ServerWebExchange.class || type == ServerHttpRequest.class)
                && Stream.of(parameters)
                        .noneMatch(each -> each.hasParameterAnnotation(RequestBody.class)
                                || each.hasParameterAnnotation(ModelAttribute.class));
    }

    private Mono<Void> claim(
            BufferedExchange exchange, HandlerMethod handler, Identity identity, Supplier<Mono<Object[]>> arguments) {
        return Execution.serve(
                rules,
                exchange,
                identity,
                (guarded, begins) -> run(guarded, handler, guarded.getRequiredAttribute(Execution.RESERVATION), begins),
                replay ->
                        ifAllowed(exchange, handler, arguments, () -> Answers.replay(replay, exchange.getResponse())));
    }

    private Mono<Void> run(
            ServerWebExchange exchange, HandlerMethod handler, @Nullable Reservation reservation, Runnable begins) {
        HandlerCall call = new HandlerCall(method, reservation, begins, rules.policy());
        AtomicReference<@Nullable Throwable> failure = new AtomicReference<>();
        HandlerMethod standIn = StandIn.of(handler, arguments -> {
            try {
                Object result = call.make(handler, arguments);
                return result instanceof Mono<?> later ? later.doOnError(failure::set) : result;
            } catch (IdempotencyException e) {
                failure.set(e);
                throw e;
            }
        });
        return dispatcher.call(exchange, standIn).flatMap(result -> {
            // WebFlux has already given this to any catch-all handler. It also waits for a method that writes its own
            // response.
            Throwable thrown = failure.get();
            return thrown != null && dispatcher.isProblem(thrown, exchange, handler)
                    ? dispatcher.fail(exchange, handler, thrown)
                    : dispatcher.write(exchange, result);
        });
    }

    private Mono<Void> ifAllowed(
            ServerWebExchange exchange,
            HandlerMethod handler,
            Supplier<Mono<Object[]>> arguments,
            Supplier<Mono<Void>> answer) {
        return Mono.fromCallable(() -> AccessCheck.isNeeded(handler.getBean(), handler.getMethod()))
                .flatMap(needed ->
                        needed ? arguments.get().flatMap(new Rehearsal(exchange, handler)::isAllowed) : Mono.just(true))
                .onErrorResume(
                        denial -> dispatcher.fail(exchange, handler, denial).then(Mono.empty()))
                .flatMap(allowed -> allowed
                        ? answer.get()
                        : Mono.fromRunnable(() -> exchange.getResponse().setStatusCode(HttpStatus.FORBIDDEN)));
    }

    private Mono<Object[]> argumentsOfReplay(ServerWebExchange exchange, HandlerMethod handler) {
        return new Rehearsal(exchange, handler)
                .arguments(dispatcher.lenient, invalid -> Mono.empty())
                .single()
                .onErrorMap(AccessCheck::argumentsAreGone);
    }

    /** The guard asks the store about the principal's issuer as part of the claim, and so off the event loop. */
    private Mono<IdempotencyScope> scopeOf(ServerWebExchange exchange, @Nullable Object[] arguments) {
        if (declaration.scope != null) {
            return evaluate(() -> method.scope(arguments, exchange.getRequest(), () -> null));
        }
        return Identifier.principalOf(exchange)
                .singleOptional()
                .map(user -> method.scope(
                        arguments,
                        user.orElse(null),
                        () -> user.map(Principal::getName).orElse(null)));
    }

    /** The rules take an invalid scope for a missing caller, so that passes as it is. */
    @SuppressWarnings("NullAway") // A null gives an empty Mono.
    private static <T> Mono<T> evaluate(Supplier<@Nullable T> expression) {
        return Mono.fromSupplier(expression)
                .onErrorMap(e -> !(e instanceof InvalidKeyException), ExpressionFailed::new);
    }

    private PayloadFingerprint fingerprintOfHeaders(ServerHttpRequest request) {
        return headers.fingerprint(
                HeaderChanges.copyOf(request.getHeaders()),
                name -> request.getCookies().getOrDefault(name, List.of()).stream()
                        .map(HttpCookie::getValue)
                        .toList());
    }

    /** Unlike the errors of a call, this has yet to meet the controller's exception handlers. */
    @SuppressWarnings("serial") // It never leaves this class.
    private static final class ExpressionFailed extends RuntimeException {
        final Throwable thrown;

        ExpressionFailed(Throwable thrown) {
            super(null, null, false, false);
            this.thrown = thrown;
        }
    }
}
