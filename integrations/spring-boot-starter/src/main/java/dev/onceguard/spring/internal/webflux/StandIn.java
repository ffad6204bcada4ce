package dev.onceguard.spring.internal.webflux;

import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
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

    /** Generates the class, which is too slow for an event loop. */
    static void prepare(Class<?> controller) {
        var unused = INSTANCES.newInstance(SUBCLASSES.get(controller));
    }

    static HandlerMethod of(HandlerMethod handler, Call call) {
        Method target = handler.getMethod();
        MethodInterceptor calls =
                (self, called, arguments, proxy) -> called.getName().equals(target.getName())
                                && Arrays.equals(called.getParameterTypes(), target.getParameterTypes())
                        ? call.with(arguments)
                        : invoke(handler.getBean(), called, arguments);
        Factory standIn = (Factory) INSTANCES.newInstance(SUBCLASSES.get(handler.getBeanType()));
        standIn.setCallbacks(new Callback[] {NoOp.INSTANCE, calls});
        return new HandlerMethod(standIn, target).createWithValidateFlags();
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
