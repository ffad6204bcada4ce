package dev.onceguard.spring.internal.outbox;

import dev.onceguard.spring.EffectHandler;
import dev.onceguard.spring.internal.SetupException;
import dev.onceguard.spring.internal.aop.Methods;
import java.lang.reflect.Method;
import java.util.Map;
import java.util.TreeMap;
import org.springframework.aop.framework.autoproxy.AutoProxyUtils;
import org.springframework.aop.support.AopUtils;
import org.springframework.beans.factory.config.ConfigurableListableBeanFactory;
import org.springframework.core.MethodIntrospector;
import org.springframework.core.ResolvableType;
import org.springframework.core.annotation.AnnotatedElementUtils;
import org.springframework.util.ClassUtils;

/** One {@link EffectHandler} annotation, checked against its method. It needs nothing of the outbox's module. */
record HandlerMethod(String name, String bean, Class<?> type, Method method) {

    /** By their names. It creates no bean. */
    static Map<String, HandlerMethod> findAll(ConfigurableListableBeanFactory beans) {
        Map<String, HandlerMethod> all = new TreeMap<>();
        for (String bean : beans.getBeanNamesForType(Object.class, true, false)) {
            Class<?> target = AutoProxyUtils.determineTargetClass(beans, bean);
            if (target == null || target.getName().startsWith("org.springframework.")) {
                continue;
            }
            Class<?> type = ClassUtils.getUserClass(target);
            annotatedIn(type).forEach((method, annotation) -> {
                HandlerMethod handler = new HandlerMethod(annotation.value(), bean, type, method);
                handler.check(beans);
                HandlerMethod namesake = all.put(handler.name, handler);
                if (namesake != null) {
                    throw handler.mistake(
                            "has the name \"" + handler.name + "\", as " + namesake.method.getName() + "() of the bean "
                                    + namesake.bean + " has",
                            "Give each handler a name of its own, and add an effect for each.");
                }
            });
        }
        return all;
    }

    private static Map<Method, EffectHandler> annotatedIn(Class<?> type) {
        try {
            return MethodIntrospector.selectMethods(type, (MethodIntrospector.MetadataLookup<EffectHandler>)
                    method -> AnnotatedElementUtils.findMergedAnnotation(method, EffectHandler.class));
        } catch (IllegalStateException e) {
            // A library's bean may name a class that is absent in a method that nobody calls.
            return Map.of();
        }
    }

    private void check(ConfigurableListableBeanFactory beans) {
        if (name.isBlank()) {
            throw mistake("has no name", "Give it one, as in @EffectHandler(\"receipt\").");
        }
        if (!Methods.canBeAdvised(method)) {
            throw mistake(
                    "cannot be called through a proxy, since it is private, static or final", "Remove that modifier.");
        }
        Class<?>[] parameters = method.getParameterTypes();
        if (parameters.length != 1 && !(parameters.length == 2 && parameters[1] == String.class)) {
            throw mistake(
                    "has other parameters than a payload and its key", "Declare them as in (Order order, String key).");
        }
        if (method.getReturnType() != void.class || Methods.isAsync(type, method)) {
            throw mistake(
                    "counts as done when it returns, so it can have no result and cannot be @Async",
                    "Make it a void method that finishes its work, and throws if that fails.");
        }
        if (!beans.isSingleton(bean)) {
            throw mistake("is not on a singleton", "Move it to one.");
        }
    }

    /** Apart from the other checks, since it needs the bean. */
    void checkProxy(Object proxy) {
        try {
            var unused = AopUtils.selectInvocableMethod(method, proxy.getClass());
        } catch (IllegalStateException e) {
            throw mistake("cannot be called through its bean's proxy", "Declare it in the bean's interface.");
        }
        if (Proxies.checksUser(proxy, type, method)) {
            throw mistake(
                    "is under method security, but runs with no user",
                    "Move it to a bean that has none, and check the method that adds the effect.");
        }
    }

    ResolvableType payloadType() {
        return ResolvableType.forMethodParameter(method, 0, type);
    }

    SetupException mistake(String problem, String action) {
        return new SetupException(
                "@EffectHandler on " + type.getName() + "." + method.getName() + "() " + problem + ".", action);
    }
}
