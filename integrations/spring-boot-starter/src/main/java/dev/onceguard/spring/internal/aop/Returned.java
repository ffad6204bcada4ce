package dev.onceguard.spring.internal.aop;

import dev.onceguard.ResultCodec;
import dev.onceguard.spring.internal.Types;
import dev.onceguard.spring.internal.json.Json;
import dev.onceguard.spring.internal.kotlin.Functions;
import dev.onceguard.spring.internal.result.RecoveryCodec;
import dev.onceguard.spring.internal.result.ReplayCodec;
import dev.onceguard.spring.internal.result.ResponseEntityCodec;
import java.lang.reflect.Method;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import org.springframework.core.ReactiveAdapterRegistry;
import org.springframework.core.ResolvableType;

/**
 * What an annotated method returns.
 *
 * @param type the value's, inside the future or {@code Mono} if there is one
 * @param owner the method, for messages
 * @param rendered whether it is a controller's, of which only what the mapper writes is ever seen
 */
public record Returned(ResolvableType type, Shape shape, String owner, boolean rendered) {

    /** How the value comes. */
    public enum Shape {
        VALUE,
        FUTURE,
        MONO;

        /** Spring hands an advice a suspend function's work as a {@code Mono}. */
        public static Shape of(Class<?> beanType, Method method) {
            if (Functions.suspends(method)) {
                return MONO;
            }
            Class<?> type = ResolvableType.forMethodReturnType(method, beanType).toClass();
            if (type == CompletableFuture.class || type == CompletionStage.class) {
                return FUTURE;
            }
            return type.getName().equals("reactor.core.publisher.Mono") ? MONO : VALUE;
        }
    }

    public static final String REMEDY = ReplayCodec.REMEDY;

    /** Their work or their content comes after the method has returned, or is no data. */
    private static final Set<String> NOT_VALUES = Set.of(
            "java.util.concurrent.Future",
            "java.util.concurrent.Callable",
            "java.util.concurrent.Flow$Publisher",
            "java.util.stream.BaseStream",
            "java.util.Iterator",
            "java.io.InputStream",
            "jakarta.jms.Message",
            "kotlinx.coroutines.flow.Flow",
            "org.reactivestreams.Publisher",
            "org.springframework.amqp.core.Message",
            "org.springframework.core.io.InputStreamSource",
            "org.springframework.jms.listener.adapter.JmsResponse",
            "org.springframework.messaging.Message",
            "org.springframework.web.context.request.async.DeferredResult",
            "org.springframework.web.context.request.async.WebAsyncTask",
            "org.springframework.web.servlet.ModelAndView",
            "org.springframework.web.servlet.View",
            "org.springframework.web.servlet.mvc.method.annotation.ResponseBodyEmitter",
            "org.springframework.web.servlet.mvc.method.annotation.StreamingResponseBody");

    public static Returned of(Declaration declaration) {
        // A view hides fields by their annotations, which a map with the same JSON does not have.
        List<String> view = List.of("com.fasterxml.jackson.annotation.JsonView");
        boolean rendered = declaration.handler && !declaration.hasAny(view) && !declaration.typeHasAny(view);
        return of(declaration.type, declaration.method, rendered);
    }

    /** For any method of a bean. */
    public static Returned of(Class<?> beanType, Method method) {
        return of(beanType, method, false);
    }

    private static Returned of(Class<?> beanType, Method method, boolean rendered) {
        ResolvableType returned = ResolvableType.forMethodReturnType(method, beanType);
        Shape shape = Shape.of(beanType, method);
        String owner = beanType.getName() + "." + method.getName() + "()";
        if (Functions.suspends(method)) {
            boolean nothing = returned.toClass().getName().equals("kotlin.Unit");
            return new Returned(nothing ? ResolvableType.forClass(Void.class) : returned, shape, owner, rendered);
        }
        return new Returned(shape == Shape.VALUE ? returned : returned.getGeneric(0), shape, owner, rendered);
    }

    public boolean async() {
        return shape != Shape.VALUE;
    }

    public boolean isMono() {
        return shape == Shape.MONO;
    }

    public boolean canBeStored() {
        Class<?> type = value().toClass();
        return !Types.isAny(type, NOT_VALUES)
                && ReactiveAdapterRegistry.getSharedInstance().getAdapter(type) == null;
    }

    /** Says why no result could ever be replayed, to follow the method's name in a message. */
    public Optional<String> whyNeverReplayed(Json json) {
        Optional<Class<?>> type = canBeStored() ? valueCodec(json).unreadableType() : Optional.of(value().toClass());
        return type.map(each -> "could never replay its result, since a " + each.getName() + " cannot be read back");
    }

    public ResultCodec<Object> codec(Json json) {
        return isEntity() ? new ResponseEntityCodec(valueCodec(json)) : valueCodec(json);
    }

    public ResultCodec<Object> recoveryCodec(Json json) {
        return isEntity() ? codec(json) : new RecoveryCodec(valueCodec(json), owner);
    }

    private ReplayCodec valueCodec(Json json) {
        return new ReplayCodec(owner, value(), rendered, json);
    }

    private ResolvableType value() {
        return isEntity() ? type.getGeneric(0) : type;
    }

    private boolean isEntity() {
        return type.toClass().getName().equals("org.springframework.http.ResponseEntity");
    }
}
