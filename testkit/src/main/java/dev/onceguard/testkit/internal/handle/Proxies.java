package dev.onceguard.testkit.internal.handle;

import dev.onceguard.testkit.internal.node.Gate;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.sql.Wrapper;
import org.jspecify.annotations.Nullable;

/** Puts a handle in front of an interface. */
final class Proxies {

    /** One call to a proxy. Running it calls the target. */
    @SuppressWarnings("ArrayRecordComponent") // It is never compared.
    record Invocation(
            Object target, Method method, @Nullable Object[] arguments) implements Gate.Work {

        String name() {
            return method.getName();
        }

        @Nullable
        Object first() {
            return arguments.length == 0 ? null : arguments[0];
        }

        @Override
        public @Nullable Object run() throws Throwable {
            try {
                // A user's interface need not be public.
                method.trySetAccessible();
                return method.invoke(target, arguments);
            } catch (InvocationTargetException e) {
                throw e.getTargetException();
            }
        }
    }

    interface Handle {
        @Nullable
        Object on(Invocation call) throws Throwable;
    }

    private Proxies() {}

    static <T> T of(Class<T> type, Object target, Handle handle) {
        return type.cast(Proxy.newProxyInstance(
                type.getClassLoader(), new Class<?>[] {type}, (proxy, method, given) -> {
                    Invocation call = new Invocation(target, method, given == null ? new Object[0] : given);
                    if (method.getDeclaringClass() == Object.class) {
                        return call.name().equals("equals") ? proxy == call.first() : call.run();
                    }
                    if (method.getDeclaringClass() == Wrapper.class && call.first() instanceof Class<?> wanted) {
                        if (call.name().equals("unwrap")) {
                            return wanted.isInstance(proxy) ? proxy : wanted.isInstance(target) ? target : call.run();
                        }
                        return wanted.isInstance(target) ? true : call.run();
                    }
                    return handle.on(call);
                }));
    }
}
