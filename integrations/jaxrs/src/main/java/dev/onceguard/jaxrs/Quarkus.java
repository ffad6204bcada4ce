package dev.onceguard.jaxrs;

import static java.util.Objects.requireNonNullElse;

import jakarta.ws.rs.WebApplicationException;
import jakarta.ws.rs.container.CompletionCallback;
import jakarta.ws.rs.container.ContainerRequestContext;
import jakarta.ws.rs.core.FeatureContext;
import jakarta.ws.rs.core.MediaType;
import jakarta.ws.rs.core.StreamingOutput;
import jakarta.ws.rs.ext.Providers;
import jakarta.ws.rs.ext.WriterInterceptorContext;
import java.io.IOException;
import java.io.OutputStream;
import java.lang.reflect.Type;
import org.jspecify.annotations.Nullable;

/** Quarkus REST, whose context of a request has its end and its exception. */
final class Quarkus implements Framework {
    private static final String CONTEXT = Quarkus.class.getName();

    static boolean owns(FeatureContext context) {
        return context.getClass().getName().startsWith("org.jboss.resteasy.reactive.");
    }

    private static Object contextOf(ContainerRequestContext request) {
        return Reflection.get(request, "getServerRequestContext");
    }

    private static @Nullable Object thrownIn(ContainerRequestContext request) {
        return Reflection.call(contextOf(request), "getThrowable");
    }

    @Override
    public void onEnd(ContainerRequestContext request, Runnable task) {
        Reflection.call(contextOf(request), "registerCompletionCallback", (CompletionCallback) thrown -> task.run());
    }

    /** A timeout is answered on another thread than the timer's, and so looks like any response that is resumed with. */
    @Override
    public boolean workMayGoOn(ContainerRequestContext request, ResourceMethod method) {
        Object thrown = thrownIn(request);
        return (method.isAsynchronous() && LateWork.isTimeout(thrown))
                || (method.suspends && (thrown == null || thrown instanceof WebApplicationException));
    }

    @Override
    public boolean wasAbandoned(ContainerRequestContext request) {
        return thrownIn(request) == null;
    }

    @Override
    public void prepare(ContainerRequestContext request) {
        request.setProperty(CONTEXT, contextOf(request));
    }

    /**
     * Behind any interceptor, Quarkus calls its Jackson writer in a way that ignores {@code @SecureField} and custom serialisation,
     * which would disclose fields. This calls it in the usual way.
     */
    @Override
    public void prepare(WriterInterceptorContext context) {
        Object server = context.getProperty(CONTEXT);
        if (server == null) {
            return;
        }
        Object entity = context.getEntity();
        MediaType type = (MediaType) Reflection.get(server, "getResponseMediaType");
        Type generic = requireNonNullElse(context.getGenericType(), entity.getClass());
        Object writer = ((Providers) Reflection.get(server, "getProviders"))
                .getMessageBodyWriter(entity.getClass(), generic, context.getAnnotations(), type);
        if (writer != null && writer.getClass().getName().contains("ServerJacksonMessageBodyWriter")) {
            context.setEntity(new Written(server, writer, entity, generic));
            context.setType(Written.class);
            context.setMediaType(type);
        }
    }

    /** Elsewhere the framework closes it. */
    @Override
    public void written(OutputStream client) throws IOException {
        client.close();
    }

    private record Written(Object server, Object writer, Object entity, Type type) implements StreamingOutput {
        @Override
        public void write(OutputStream theContextsOwn) {
            Reflection.call(writer, "writeResponse", entity, type, server);
        }
    }
}
