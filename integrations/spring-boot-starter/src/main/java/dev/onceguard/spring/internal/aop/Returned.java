package dev.onceguard.spring.internal.aop;

import dev.onceguard.ResultCodec;
import dev.onceguard.spring.internal.Types;
import dev.onceguard.spring.internal.json.Json;
import dev.onceguard.spring.internal.json.ResponseEntityCodec;
import java.lang.reflect.Method;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import org.springframework.core.ResolvableType;

/**
 * What an annotated method returns.
 *
 * @param type the value's, inside the future if there is one
 */
public record Returned(ResolvableType type, boolean async) {

    /** Their work or their content comes after the method has returned, or is no data. */
    private static final Set<String> NOT_VALUES = Set.of(
            "java.util.concurrent.Future",
            "java.util.concurrent.Callable",
            "java.util.concurrent.Flow$Publisher",
            "java.util.stream.BaseStream",
            "java.util.Iterator",
            "java.io.InputStream",
            "jakarta.jms.Message",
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
        return of(declaration.type, declaration.method);
    }

    static Returned of(Class<?> type, Method method) {
        ResolvableType returned = ResolvableType.forMethodReturnType(method, type);
        Class<?> raw = returned.toClass();
        return raw == CompletableFuture.class || raw == CompletionStage.class
                ? new Returned(returned.getGeneric(0), true)
                : new Returned(returned, false);
    }

    public boolean canBeStored() {
        return !Types.isAny(value().toClass(), NOT_VALUES);
    }

    ResultCodec<Object> codec(Json json) {
        ResultCodec<Object> codec = json.codec(value());
        return isEntity() ? new ResponseEntityCodec(codec) : codec;
    }

    private ResolvableType value() {
        return isEntity() ? type.getGeneric(0) : type;
    }

    private boolean isEntity() {
        return type.toClass().getName().equals("org.springframework.http.ResponseEntity");
    }
}
