package dev.onceguard.jaxrs;

import static java.util.Objects.requireNonNullElse;

import jakarta.ws.rs.WebApplicationException;
import jakarta.ws.rs.container.CompletionCallback;
import jakarta.ws.rs.container.ContainerRequestContext;
import jakarta.ws.rs.core.FeatureContext;
import jakarta.ws.rs.core.MediaType;
import jakarta.ws.rs.core.Response;
import jakarta.ws.rs.core.StreamingOutput;
import jakarta.ws.rs.ext.Providers;
import jakarta.ws.rs.ext.WriterInterceptorContext;
import java.io.IOException;
import java.io.OutputStream;
import java.lang.reflect.Type;
import java.util.Arrays;
import java.util.Set;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Quarkus REST, whose context of a request has its end and its exception. */
final class Quarkus implements Framework {
    private static final String CONTEXT = Quarkus.class.getName();

    /** Permissions that depend on the method's arguments, and filters that read the form, come after every other filter. */
    private static final Set<String> LATE_CHECKS =
            Set.of("SecurityCheckWithMethodArgsHandler", "ResourceRequestFilterHandler");

    private static final Set<String> CANCELLERS = Set.of("CompletionStageResponseHandler", "UniResponseHandler");

    static boolean owns(FeatureContext context) {
        return context.getClass().getName().startsWith("org.jboss.resteasy.reactive.");
    }

    private static Object contextOf(ContainerRequestContext request) {
        return Reflection.get(request, "getServerRequestContext");
    }

    private static @Nullable Object thrownIn(ContainerRequestContext request) {
        return Reflection.call(contextOf(request), "getThrowable");
    }

    private static Object[] handlersLeft(Object context) {
        Object[] all = (Object[]) Reflection.get(context, "getHandlers");
        return Arrays.copyOfRange(all, (int) Reflection.get(context, "getPosition"), all.length);
    }

    @Override
    public void onEnd(ContainerRequestContext request, Consumer<@Nullable Object> task) {
        Reflection.call(contextOf(request), "registerCompletionCallback", (CompletionCallback) task::accept);
    }

    @Override
    public void onCause(ContainerRequestContext request, ResourceMethod method, Consumer<@Nullable Object> task) {
        task.accept(thrownIn(request));
    }

    @Override
    public boolean showsTimers() {
        return false;
    }

    /** When a connection closes, Quarkus would cancel the work and drop the rest of the request, with the answer to store. */
    @Override
    public void outliveClient(ContainerRequestContext request) {
        Object context = contextOf(request);
        Reflection.call(Reflection.get(context, "serverResponse"), "addCloseHandler", (Runnable) () -> {});
        Object[] left = handlersLeft(context);
        Stream.of(left)
                .filter(handler -> CANCELLERS.contains(handler.getClass().getSimpleName()))
                .forEach(handler -> Reflection.call(handler, "setCancellable", false));
        if (left.length == 0) {
            // It has been dropped already, so its key must stay free.
            throw new WebApplicationException(Response.Status.REQUEST_TIMEOUT);
        }
    }

    /** A request that has its result goes on through the checks that are left, and Quarkus then skips the resource. */
    @Override
    public void replay(ContainerRequestContext request, Response answer) {
        Object context = contextOf(request);
        if (Stream.of(handlersLeft(context))
                .anyMatch(handler -> LATE_CHECKS.contains(handler.getClass().getSimpleName()))) {
            Reflection.call(context, "setResult", answer);
        } else {
            request.abortWith(answer);
        }
    }

    /** On that way it chooses the writer for the resource's own type. */
    @Override
    public void replayed(ContainerRequestContext request) {
        Object context = contextOf(request);
        Object anyType = Reflection.get(Reflection.get(context, "getDeployment"), "getDynamicEntityWriter");
        Reflection.call(context, "setEntityWriter", anyType);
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
