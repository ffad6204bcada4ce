package dev.onceguard.spring.test;

import dev.onceguard.spring.internal.StandIn;
import java.lang.reflect.Modifier;
import java.util.Optional;
import org.aopalliance.intercept.MethodInterceptor;
import org.springframework.aop.framework.ProxyFactory;

/** Proxies that can be injected wherever their bean can, also by its class. */
final class StandIns {

    private StandIns() {}

    static Object of(Object bean, String name, MethodInterceptor advice) {
        Class<?> type = bean.getClass();
        ProxyFactory proxy = new ProxyFactory(bean);
        proxy.setProxyTargetClass(canBeExtended(type));
        if (!proxy.isProxyTargetClass() && proxy.getProxiedInterfaces().length == 0) {
            throw new IllegalStateException("@EnableCrashCheck cannot stand in front of the bean '" + name + "', since "
                    + type.getSimpleName() + " is final and has no interface. Give it one, or let it be extended.");
        }
        proxy.addInterface(StandIn.class);
        proxy.addAdvice((MethodInterceptor) call ->
                call.getMethod().getDeclaringClass() == StandIn.class ? Optional.of(bean) : advice.invoke(call));
        return proxy.getProxy();
    }

    /** A lambda, or the mock of an interface, is known only by its interfaces. */
    private static boolean canBeExtended(Class<?> type) {
        return !Modifier.isFinal(type.getModifiers())
                && !Modifier.isPrivate(type.getModifiers())
                && !(type.getName().contains("$MockitoMock$") && type.getSuperclass() == Object.class);
    }
}
