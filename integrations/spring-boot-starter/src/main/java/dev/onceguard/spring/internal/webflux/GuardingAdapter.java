package dev.onceguard.spring.internal.webflux;

import dev.onceguard.spring.internal.aop.Declaration;
import dev.onceguard.spring.internal.aop.GuardedMethod;
import dev.onceguard.spring.internal.aop.Methods;
import dev.onceguard.spring.internal.aop.Operations;
import dev.onceguard.spring.internal.web.Handlers;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Supplier;
import org.springframework.beans.factory.BeanFactory;
import org.springframework.beans.factory.SmartInitializingSingleton;
import org.springframework.context.ApplicationContext;
import org.springframework.core.Ordered;
import org.springframework.util.function.SingletonSupplier;
import org.springframework.web.method.HandlerMethod;
import org.springframework.web.reactive.HandlerAdapter;
import org.springframework.web.reactive.HandlerResult;
import org.springframework.web.reactive.result.method.annotation.RequestMappingHandlerAdapter;
import org.springframework.web.server.ServerWebExchange;
import reactor.core.publisher.Mono;

/**
 * Takes the requests of annotated methods to their {@link Route}, after all filters and so after Spring Security. It writes their
 * results itself, since the dispatcher would do that on the server's subscription, which ends with the client. Other controllers pass
 * through, for the guard's exceptions that they let out.
 */
public final class GuardingAdapter implements HandlerAdapter, Ordered, SmartInitializingSingleton {
    private final Operations operations;
    private final WebFluxSettings settings;
    private final BeanFactory beans;
    private final Supplier<Optional<Dispatcher>> dispatcher;
    private final Map<GuardedMethod, Route> routes = new ConcurrentHashMap<>();

    public GuardingAdapter(Operations operations, WebFluxSettings settings, ApplicationContext context) {
        this.operations = operations;
        this.settings = settings;
        this.beans = context.getAutowireCapableBeanFactory();
        this.dispatcher = SingletonSupplier.of(() -> context.getBeanProvider(RequestMappingHandlerAdapter.class)
                .orderedStream()
                .findFirst()
                .map(ordinary -> new Dispatcher(context, ordinary, settings.problems())));
    }

    /** Makes the routes, so that no request waits for that on an event loop. */
    @Override
    public void afterSingletonsInstantiated() {
        boolean dispatches = dispatcher.get().isPresent();
        for (GuardedMethod method : operations.all()) {
            Declaration declaration = method.declaration;
            if (declaration.handler && Methods.commitsBeforeItsMono(declaration.type, declaration.method, beans)) {
                throw declaration.mistake(Methods.COMMITS_TOO_SOON, Methods.COMMITS_TOO_SOON_REMEDY);
            }
            if (declaration.handler && dispatches) {
                routeOf(method);
            }
        }
    }

    @Override
    public int getOrder() {
        return Ordered.HIGHEST_PRECEDENCE;
    }

    @Override
    public boolean supports(Object handler) {
        return handler instanceof HandlerMethod && dispatcher.get().isPresent();
    }

    @Override
    public Mono<HandlerResult> handle(ServerWebExchange exchange, Object handler) {
        HandlerMethod target = (HandlerMethod) handler;
        GuardedMethod method = Handlers.guarded(target, operations);
        return method == null
                ? dispatcher.get().orElseThrow().call(exchange, target)
                : routeOf(method).serve(exchange, target).then(Mono.empty());
    }

    private Route routeOf(GuardedMethod method) {
        return routes.computeIfAbsent(
                method, each -> new Route(each, dispatcher.get().orElseThrow(), settings));
    }
}
