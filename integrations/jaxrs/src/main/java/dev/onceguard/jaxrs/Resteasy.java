package dev.onceguard.jaxrs;

import jakarta.ws.rs.container.AsyncResponse;
import jakarta.ws.rs.container.CompletionCallback;
import jakarta.ws.rs.container.ContainerRequestContext;
import jakarta.ws.rs.core.FeatureContext;
import java.lang.reflect.Proxy;

/** RESTEasy cleans up when a request's first thread leaves, and calls back when a suspended one ends. */
final class Resteasy implements Framework {
    private final Class<?> contextData;
    private final Class<?> cleanables;
    private final Class<?> cleanable;

    Resteasy(FeatureContext context) {
        this.contextData = Reflection.type(context, "org.jboss.resteasy.core.ResteasyContext");
        this.cleanables = Reflection.type(context, "org.jboss.resteasy.plugins.server.Cleanables");
        this.cleanable = Reflection.type(context, "org.jboss.resteasy.plugins.server.Cleanable");
    }

    @Override
    public void onEnd(ContainerRequestContext request, Runnable task) {
        Object async = Reflection.get(Reflection.get(request, "getHttpRequest"), "getAsyncContext");
        Runnable threadLeaves = () -> {
            if (Reflection.call(async, "getAsyncResponse") instanceof AsyncResponse suspended) {
                suspended.register((CompletionCallback) thrown -> task.run());
            } else {
                task.run();
            }
        };
        Object hook = Proxy.newProxyInstance(
                cleanable.getClassLoader(), new Class<?>[] {cleanable}, (proxy, method, arguments) -> {
                    if (method.getDeclaringClass() == Object.class) {
                        return method.invoke(threadLeaves, arguments);
                    }
                    threadLeaves.run();
                    return null;
                });
        Reflection.call(Reflection.get(contextData, "getContextData", cleanables), "addCleanable", hook);
    }

    @Override
    public boolean workMayGoOn(ContainerRequestContext request, ResourceMethod method) {
        return LateWork.isTimingOut();
    }
}
