package dev.onceguard.spring.internal.webflux;

import java.lang.reflect.InvocationHandler;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.lang.reflect.Proxy;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;
import org.springframework.cglib.core.SpringNamingPolicy;
import org.springframework.cglib.proxy.Callback;
import org.springframework.cglib.proxy.CallbackFilter;
import org.springframework.cglib.proxy.Enhancer;
import org.springframework.cglib.proxy.Factory;
import org.springframework.cglib.proxy.MethodInterceptor;
import org.springframework.cglib.proxy.NoOp;
import org.springframework.objenesis.SpringObjenesis;
import org.springframework.util.ReflectionUtils;
import org.springframework.web.method.HandlerMethod;

/**
 * Takes a controller's place for one request. WebFlux calls a handler on any thread and tells its advice nothing of the request, and
 * its argument resolvers cannot be had apart from that call. Other methods, such as exception handlers, go to the controller.
 */
final class StandIn {

    /** What happens in place of the handler. */
    interface Call {
        @Nullable
        Object with(@Nullable Object[] arguments) throws Throwable;
    }

    private static final SpringObjenesis INSTANCES = new SpringObjenesis();
    private static final CallbackFilter OWN_METHODS = method -> method.getDeclaringClass() == Object.class ? 0 : 1;

    private static final ClassValue<Class<?>> SUBCLASSES = new ClassValue<>() {
        @Override
        protected Class<?> computeValue(Class<?> controller) {
            Enhancer subclass = new Enhancer();
            subclass.setSuperclass(controller);
            subclass.setNamingPolicy(SpringNamingPolicy.INSTANCE);
            subclass.setCallbackFilter(OWN_METHODS);
            subclass.setCallbackTypes(new Class<?>[] {NoOp.class, MethodInterceptor.class});
            return subclass.createClass();
        }
    };

    private StandIn() {}

    /** Generates the class, which is too slow for an event loop. A final controller can only be behind a JDK proxy. */
    static void prepare(Class<?> controller) {
        if (!Modifier.isFinal(controller.getModifiers())) {
            var unused = INSTANCES.newInstance(SUBCLASSES.get(controller));
        }
    }

    static HandlerMethod of(HandlerMethod handler, Call call) {
        Method target = handler.getMethod();
        InvocationHandler calls = (self, called, arguments) -> called.getName().equals(target.getName())
                        && Arrays.equals(called.getParameterTypes(), target.getParameterTypes())
                ? call.with(arguments == null ? new Object[0] : arguments)
                : invoke(handler.getBean(), called, arguments);
        return new HandlerMethod(instanceOf(handler.getBeanType(), calls), target).createWithValidateFlags();
    }

    private static Object instanceOf(Class<?> type, InvocationHandler calls) {
        if (Proxy.isProxyClass(type)) {
            return Proxy.newProxyInstance(type.getClassLoader(), type.getInterfaces(), calls);
        }
        MethodInterceptor forward = (self, called, arguments, proxy) -> calls.invoke(self, called, arguments);
        Factory standIn = (Factory) INSTANCES.newInstance(SUBCLASSES.get(type));
        standIn.setCallbacks(new Callback[] {NoOp.INSTANCE, forward});
        return standIn;
    }

    static @Nullable Object invoke(Object controller, Method method, @Nullable Object[] arguments) throws Throwable {
        try {
            ReflectionUtils.makeAccessible(method);
            return method.invoke(controller, arguments);
        } catch (InvocationTargetException e) {
            throw e.getTargetException();
        }
    }
}
