package dev.onceguard.spring.internal.webflux;

import static java.util.Objects.requireNonNull;

import dev.onceguard.CommitMarks;
import dev.onceguard.Reservation;
import dev.onceguard.http.StoragePolicy;
import dev.onceguard.spring.internal.aop.GuardedMethod;
import dev.onceguard.spring.internal.aop.NotStored;
import org.aopalliance.intercept.MethodInvocation;
import org.jspecify.annotations.Nullable;
import org.springframework.aop.ProxyMethodInvocation;
import org.springframework.aop.support.AopUtils;
import org.springframework.http.HttpHeaders;
import org.springframework.http.ResponseEntity;
import org.springframework.web.method.HandlerMethod;
import reactor.core.publisher.Mono;

/**
 * A request's call of its handler, on its way from the {@link StandIn} through the controller's advice.
 *
 * @param reservation null if the request may run without a key
 * @param begins says that the method itself is reached, past validation and method security
 */
record HandlerCall(GuardedMethod method, @Nullable Reservation reservation, Runnable begins, StoragePolicy policy) {
    private static final ThreadLocal<@Nullable HandlerCall> ENTERING = new ThreadLocal<>();
    private static final String ATTRIBUTE = HandlerCall.class.getName();

    /** The blocking transactions of this thread are marked meanwhile. Reactive ones find the reservation in their context. */
    @Nullable
    Object make(HandlerMethod handler, @Nullable Object[] arguments) throws Throwable {
        if (!AopUtils.isAopProxy(handler.getBean())) {
            // A handler that was registered by hand has no advice to say so.
            begins.run();
        }
        Runnable stopWatching =
                reservation == null ? () -> {} : CommitMarks.of(reservation).watch();
        ENTERING.set(this);
        try {
            return StandIn.invoke(handler.getBean(), handler.getMethod(), arguments);
        } finally {
            ENTERING.remove();
            stopWatching.run();
        }
    }

    /** Outside all other advice. From here the invocation carries the call, since that advice may go on later and elsewhere. */
    static @Nullable Object enter(GuardedMethod method, MethodInvocation invocation) throws Throwable {
        HandlerCall call = ENTERING.get();
        ENTERING.remove();
        if (call == null || !call.method.declaration.name.equals(method.declaration.name)) {
            throw method.declaration.mistake(
                    "would run unguarded, since it was not called for a request of its own",
                    "If other code calls this method, move its work to a bean with an annotation of its own. With WebTestClient, bind to the application context or a server.");
        }
        ((ProxyMethodInvocation) invocation).setUserAttribute(ATTRIBUTE, call);
        try {
            Object result = invocation.proceed();
            return result instanceof Mono<?> later
                    ? later.cast(Object.class).onErrorResume(NotStored.class, e -> Mono.justOrEmpty(e.value))
                    : result;
        } catch (NotStored e) {
            return e.value;
        }
    }

    /** Inside all other advice. */
    static @Nullable Object invoke(MethodInvocation invocation) throws Exception {
        var call = (HandlerCall) requireNonNull(((ProxyMethodInvocation) invocation).getUserAttribute(ATTRIBUTE));
        call.begins.run();
        Object result = call.method.proceed(invocation, call.reservation);
        if (call.reservation == null || !call.method.declaration.transactional) {
            return result;
        }
        return result instanceof Mono<?> later
                ? later.doOnNext(call::rollBackUnlessFinal)
                : call.rollBackUnlessFinal(result);
    }

    /** An answer that invites a retry must leave no writes. */
    private @Nullable Object rollBackUnlessFinal(@Nullable Object value) {
        if (value instanceof ResponseEntity<?> entity
                && !policy.stores(
                        entity.getStatusCode().value(),
                        entity.getHeaders().getFirst(HttpHeaders.RETRY_AFTER) != null)) {
            throw new NotStored(value);
        }
        return value;
    }
}
