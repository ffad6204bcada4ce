package dev.onceguard.spring.test;

import static java.util.Objects.requireNonNull;

import dev.onceguard.testkit.internal.handle.Handles;
import dev.onceguard.testkit.internal.handle.Timeouts;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.aopalliance.intercept.MethodInterceptor;
import org.aopalliance.intercept.MethodInvocation;
import org.jspecify.annotations.Nullable;
import org.springframework.aop.framework.Advised;
import org.springframework.aop.support.AopUtils;
import org.springframework.beans.factory.FactoryBean;
import org.springframework.beans.factory.config.BeanFactoryPostProcessor;
import org.springframework.beans.factory.config.BeanPostProcessor;
import org.springframework.beans.factory.config.ConfigurableListableBeanFactory;
import org.springframework.beans.factory.support.DefaultListableBeanFactory;
import org.springframework.util.ClassUtils;
import org.springframework.util.ReflectionUtils;

/** Makes each call of a named bean a point. It has no order, and so comes after bean overrides and after Spring's own proxies. */
final class Services implements BeanFactoryPostProcessor, BeanPostProcessor {

    private static final boolean HAS_REST_CLIENT = CheckedTests.isPresent("org.springframework.web.client.RestClient");

    private final Set<String> names;
    private final Set<Class<?>> types;
    private final Set<String> found = ConcurrentHashMap.newKeySet();

    Services(Set<String> names, Set<Class<?>> types) {
        this.names = names;
        this.types = types;
    }

    @Override
    public void postProcessBeanFactory(ConfigurableListableBeanFactory factory) {
        DefaultListableBeanFactory beans = (DefaultListableBeanFactory) factory;
        for (String name : names) {
            if (!beans.containsLocalBean(name)) {
                throw new IllegalStateException("@EnableCrashCheck names the service '" + name
                        + "', but no bean has that name. Correct it, or give the bean's type in serviceTypes.");
            }
            found.add(beans.canonicalName(name));
        }
        for (Class<?> type : types) {
            List<String> ofType = List.of(beans.getBeanNamesForType(type, true, false));
            if (ofType.isEmpty()) {
                throw new IllegalStateException("@EnableCrashCheck names the service type " + type.getSimpleName()
                        + ", but no bean is declared with it. Correct it, or give the bean's name in services.");
            }
            found.addAll(ofType);
        }
        // Those of @MockitoBean and @TestBean are there already, and pass no post-processor.
        for (String name : beans.getSingletonNames()) {
            Object bean = requireNonNull(beans.getSingleton(name));
            Object replacement = postProcessAfterInitialization(Infrastructure.forNodes(bean, name), name);
            if (replacement != bean) {
                beans.destroySingleton(name);
                beans.registerSingleton(name, replacement);
            }
        }
    }

    @Override
    public Object postProcessAfterInitialization(Object bean, String name) {
        if (!found.contains(name) || bean instanceof FactoryBean) {
            return bean;
        }
        // Inside the bean's own advice, so that each of its retries, and the step of a recovery point, is seen.
        Advised proxy;
        if (AopUtils.isCglibProxy(bean) && bean instanceof Advised own && !own.isFrozen()) {
            own.addAdvice((MethodInterceptor) Services::call);
            proxy = own;
        } else {
            proxy = (Advised) StandIns.of(bean, name, Services::call);
        }
        if (AopUtils.isCglibProxy(proxy)) {
            refuseFinalMethods(ClassUtils.getUserClass(bean), name);
            MirroredFields.install(proxy);
        }
        return proxy;
    }

    private static void refuseFinalMethods(Class<?> type, String name) {
        ReflectionUtils.doWithMethods(
                type,
                method -> {
                    throw new IllegalStateException("@EnableCrashCheck cannot see the calls of the bean '" + name
                            + "', since " + method.getDeclaringClass().getSimpleName() + "." + method.getName()
                            + " is final. Remove that modifier, or call it through a bean of your own, and name that.");
                },
                ReflectionUtils.USER_DECLARED_METHODS.and(method -> Modifier.isFinal(method.getModifiers())
                        && !Modifier.isStatic(method.getModifiers())
                        && !Modifier.isPrivate(method.getModifiers())));
    }

    private static @Nullable Object call(MethodInvocation call) throws Throwable {
        Handles node = Handles.ofThisThread();
        Method method = call.getMethod();
        if (node == null || ReflectionUtils.isObjectMethod(method)) {
            return call.proceed();
        }
        Class<?> service = AopUtils.getTargetClass(requireNonNull(call.getThis()));
        return node.callService(
                method.getDeclaringClass().getSimpleName(),
                service,
                method,
                call.getArguments(),
                call::proceed,
                HAS_REST_CLIENT ? RestClients.timeoutsOf(service) : Timeouts::declaredBy);
    }
}
