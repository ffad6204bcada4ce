package dev.onceguard.spring.internal.webflux;

import dev.onceguard.IdempotencyException;
import dev.onceguard.StoreUnavailableException;
import dev.onceguard.http.ProblemFormat;
import dev.onceguard.spring.internal.web.Handlers;
import dev.onceguard.webflux.IdempotencyWebFilter;
import dev.onceguard.webflux.internal.exchange.Execution;
import java.lang.reflect.Method;
import java.util.List;
import java.util.Objects;
import org.apache.commons.logging.LogFactory;
import org.jspecify.annotations.Nullable;
import org.springframework.context.ApplicationContext;
import org.springframework.util.ClassUtils;
import org.springframework.util.ReflectionUtils;
import org.springframework.web.bind.support.WebBindingInitializer;
import org.springframework.web.method.ControllerAdviceBean;
import org.springframework.web.method.HandlerMethod;
import org.springframework.web.method.annotation.ExceptionHandlerMethodResolver;
import org.springframework.web.reactive.DispatchExceptionHandler;
import org.springframework.web.reactive.HandlerResult;
import org.springframework.web.reactive.HandlerResultHandler;
import org.springframework.web.reactive.result.method.annotation.RequestMappingHandlerAdapter;
import org.springframework.web.server.ServerWebExchange;
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Schedulers;

/** Calls handlers and writes their results with WebFlux's own beans, and answers the guard's exceptions with problems. */
final class Dispatcher {
    private static final Method HARMLESS = ClassUtils.getMethod(Object.class, "hashCode");

    final RequestMappingHandlerAdapter ordinary;

    /** For the arguments of a replay, which were valid for the first run. */
    final RequestMappingHandlerAdapter lenient;

    private final List<HandlerResultHandler> writers;
    private final List<ControllerAdviceBean> advice;
    private final ProblemFormat<? super ServerWebExchange> problems;

    Dispatcher(
            ApplicationContext context,
            RequestMappingHandlerAdapter ordinary,
            ProblemFormat<? super ServerWebExchange> problems) {
        this.ordinary = ordinary;
        this.lenient = withoutValidation(ordinary, context);
        this.writers = context.getBeanProvider(HandlerResultHandler.class)
                .orderedStream()
                .toList();
        this.advice = ControllerAdviceBean.findAnnotatedBeans(context);
        this.problems = problems;
    }

    Mono<HandlerResult> call(ServerWebExchange exchange, HandlerMethod handler) {
        return ordinary.handle(exchange, handler)
                .doOnNext(result -> {
                    DispatchExceptionHandler own = result.getExceptionHandler();
                    result.setExceptionHandler((failed, error) -> isProblem(error, failed, handler)
                            ? sendProblem(logged(error), failed)
                            : own == null ? Mono.error(error) : own.handleError(failed, error));
                })
                .onErrorResume(
                        error -> isProblem(error, exchange, handler), error -> sendProblem(logged(error), exchange));
    }

    Mono<Void> write(ServerWebExchange exchange, HandlerResult result) {
        DispatchExceptionHandler onError = result.getExceptionHandler();
        return onError == null
                ? writeOnce(exchange, result)
                : Execution.watch(writeOnce(exchange, result))
                        .onErrorResume(error ->
                                onError.handleError(exchange, error).flatMap(other -> writeOnce(exchange, other)));
    }

    /** Answers as if the handler had thrown. Only a result leads to its controller's exception handlers, so this makes one. */
    Mono<Void> fail(ServerWebExchange exchange, HandlerMethod handler, Throwable error) {
        if (isProblem(error, exchange, handler)) {
            return sendProblem(error, exchange).then();
        }
        return ordinary.handle(exchange, new HandlerMethod(handler.getBean(), HARMLESS))
                .mapNotNull(HandlerResult::getExceptionHandler)
                .switchIfEmpty(Mono.error(error))
                .flatMap(onError -> onError.handleError(exchange, error))
                .flatMap(result -> writeOnce(exchange, result));
    }

    /** A catch-all handler's 500 would tell a client to retry a 410 or a 422. One that names the exception comes first. */
    boolean isProblem(@Nullable Throwable error, ServerWebExchange exchange, HandlerMethod handler) {
        return error instanceof IdempotencyException refusal
                && !exchange.getResponse().isCommitted()
                && !Handlers.anyNames(
                        refusal,
                        handler.getBeanType(),
                        advice.stream()
                                .filter(bean -> bean.isApplicableToBeanType(handler.getBeanType()))
                                .map(ControllerAdviceBean::getBeanType)
                                .filter(Objects::nonNull)
                                .map(ExceptionHandlerMethodResolver::new));
    }

    private Mono<HandlerResult> sendProblem(Throwable refusal, ServerWebExchange exchange) {
        return IdempotencyWebFilter.sendProblem((IdempotencyException) refusal, exchange, problems)
                .then(Mono.empty());
    }

    private static Throwable logged(Throwable refusal) {
        if (refusal instanceof StoreUnavailableException) {
            LogFactory.getLog(Dispatcher.class).warn("A request is refused with 503, since the store failed", refusal);
        }
        return refusal;
    }

    private Mono<Void> writeOnce(ServerWebExchange exchange, HandlerResult result) {
        return Mono.defer(() -> writers.stream()
                .filter(writer -> writer.supports(result))
                .findFirst()
                .orElseThrow(() -> new IllegalStateException("No HandlerResultHandler for " + result.getHandler()))
                .handleResult(exchange, result));
    }

    private static RequestMappingHandlerAdapter withoutValidation(
            RequestMappingHandlerAdapter ordinary, ApplicationContext context) {
        RequestMappingHandlerAdapter copy = new RequestMappingHandlerAdapter();
        WebBindingInitializer initializer = ordinary.getWebBindingInitializer();
        copy.setWebBindingInitializer(binder -> {
            if (initializer != null) {
                initializer.initBinder(binder);
            }
            binder.setValidator(null);
        });
        copy.setMessageReaders(ordinary.getMessageReaders());
        copy.setArgumentResolverConfigurer(ordinary.getArgumentResolverConfigurer());
        copy.setReactiveAdapterRegistry(ordinary.getReactiveAdapterRegistry());
        // The ordinary one may have an executor for handlers that block, and does not tell.
        copy.setBlockingExecutor(task -> {
            var unused = Schedulers.boundedElastic().schedule(task);
        });
        copy.setApplicationContext(context);
        try {
            copy.afterPropertiesSet();
        } catch (Exception e) {
            ReflectionUtils.rethrowRuntimeException(e);
        }
        return copy;
    }
}
