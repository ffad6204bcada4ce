package dev.onceguard.jaxrs;

import jakarta.ws.rs.container.ContainerRequestContext;
import jakarta.ws.rs.core.FeatureContext;
import java.io.Closeable;

/** Jersey closes what it is given at the end of a request, and remembers the exception that it mapped. */
final class Jersey implements Framework {
    private final Object injection;
    private final Class<?> closeables;

    Jersey(FeatureContext context) {
        this.injection = Reflection.get(
                Reflection.type(context, "org.glassfish.jersey.InjectionManagerProvider"),
                "getInjectionManager",
                context);
        this.closeables = Reflection.type(context, "org.glassfish.jersey.server.CloseableService");
    }

    @Override
    public void onEnd(ContainerRequestContext request, Runnable task) {
        Reflection.call(Reflection.get(injection, "getInstance", closeables), "add", (Closeable) task::run);
    }

    @Override
    public boolean workMayGoOn(ContainerRequestContext request, ResourceMethod method) {
        return LateWork.isTimingOut()
                || (method.isAsynchronous()
                        && LateWork.isTimeout(Reflection.call(request.getUriInfo(), "getMappedThrowable")));
    }
}
