package dev.onceguard.spring.test;

import java.lang.reflect.Field;
import java.lang.reflect.Modifier;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import org.aopalliance.intercept.MethodInterceptor;
import org.aopalliance.intercept.MethodInvocation;
import org.jspecify.annotations.Nullable;
import org.springframework.aop.framework.Advised;
import org.springframework.aop.framework.AopProxyUtils;
import org.springframework.util.ReflectionUtils;

/**
 * Keeps a proxy's fields like those of its fake. They would stay empty, and a test that counts effects there would pass any handler.
 */
final class MirroredFields implements MethodInterceptor {

    private final Object proxy;
    private final Object fake;
    private final Map<Field, @Nullable Object> mirrored = new HashMap<>();

    private MirroredFields(Object proxy, Object fake) {
        this.proxy = proxy;
        this.fake = fake;
        ReflectionUtils.doWithFields(
                fake.getClass(),
                field -> mirrored.put(field, field.get(proxy)),
                field -> !Modifier.isStatic(field.getModifiers())
                        && field.getDeclaringClass().isInstance(proxy)
                        && field.trySetAccessible());
    }

    static void install(Advised proxy) {
        Object fake = AopProxyUtils.getSingletonTarget(proxy);
        if (fake != null) {
            MirroredFields fields = new MirroredFields(proxy, fake);
            fields.exchange();
            proxy.addAdvice(fields);
        }
    }

    @Override
    public @Nullable Object invoke(MethodInvocation call) throws Throwable {
        exchange();
        try {
            return call.proceed();
        } finally {
            exchange();
        }
    }

    /** What the test has written to the proxy since the last time goes to the fake first. */
    private synchronized void exchange() {
        mirrored.replaceAll((field, last) -> {
            Object written = ReflectionUtils.getField(field, proxy);
            if (field.getType().isPrimitive() ? !Objects.equals(written, last) : written != last) {
                ReflectionUtils.setField(field, fake, written);
            }
            Object value = ReflectionUtils.getField(field, fake);
            ReflectionUtils.setField(field, proxy, value);
            return value;
        });
    }
}
