package dev.onceguard.spring.internal.client;

import java.lang.reflect.Field;
import java.lang.reflect.Modifier;
import java.lang.reflect.Proxy;
import java.util.ArrayList;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.function.Consumer;
import java.util.function.Predicate;
import java.util.function.UnaryOperator;
import org.springframework.aop.framework.AopProxyUtils;
import org.springframework.beans.factory.config.BeanPostProcessor;
import org.springframework.util.ReflectionUtils;

/**
 * Replaces each database client that is a bean, or in a bean's field, with one whose writes are watched. Its pool stays as it is,
 * since applications, Spring and the store all know a pool by its class and its identity.
 */
public final class Replacer implements BeanPostProcessor {

    private final List<Class<?>> holders;
    private final Predicate<Object> isPlain;
    private final UnaryOperator<Object> watched;

    private final ClassValue<List<Field>> fields = new ClassValue<>() {
        @Override
        protected List<Field> computeValue(Class<?> type) {
            List<Field> found = new ArrayList<>();
            try {
                ReflectionUtils.doWithFields(type, found::add, Replacer.this::mayHoldClient);
            } catch (IllegalStateException e) {
                // One of its fields is of a library that is absent.
            }
            return List.copyOf(found);
        }
    };

    /** {@code holders} are the types of the client, and of what Spring builds around one. */
    public Replacer(List<Class<?>> holders, Predicate<Object> isPlain, UnaryOperator<Object> watched) {
        this.holders = holders;
        this.isPlain = isPlain;
        this.watched = watched;
    }

    /** For a kind of client that can be changed where it is. {@code watch} may be given the same one again. */
    static <T> Replacer inPlace(List<Class<?>> holders, Class<T> kind, Consumer<T> watch) {
        return new Replacer(holders, kind::isInstance, client -> {
            watch.accept(kind.cast(client));
            return client;
        });
    }

    /** Before any proxy or spy is put around it. */
    @Override
    public Object postProcessBeforeInitialization(Object bean, String name) {
        return isPlain.test(bean) ? watched.apply(bean) : bean;
    }

    /** Only now, since a bean may make its client as it is initialized. A {@code FactoryBean}'s product comes only here. */
    @Override
    public Object postProcessAfterInitialization(Object bean, String name) {
        replaceIn(bean, new IdentityHashMap<>());
        return postProcessBeforeInitialization(bean, name);
    }

    private void replaceIn(Object holder, IdentityHashMap<Object, Object> seen) {
        Object target = AopProxyUtils.getSingletonTarget(holder);
        if (target == null && Proxy.isProxyClass(holder.getClass())) {
            // Such as Jdbi's on-demand DAO.
            target = Proxy.getInvocationHandler(holder);
        }
        if (target != null) {
            replaceIn(target, seen);
            return;
        }
        for (Field field : fields.get(holder.getClass())) {
            Object value = ReflectionUtils.getField(field, holder);
            if (value == null) {
                continue;
            }
            if (!isPlain.test(value)) {
                if (seen.putIfAbsent(value, value) == null) {
                    replaceIn(value, seen);
                }
            } else {
                Object replacement = seen.computeIfAbsent(value, watched);
                if (canBeSet(field)) {
                    ReflectionUtils.setField(field, holder, replacement);
                }
            }
        }
    }

    private boolean mayHoldClient(Field field) {
        return holders.stream().anyMatch(type -> type.isAssignableFrom(field.getType()))
                && !Modifier.isStatic(field.getModifiers())
                && field.trySetAccessible();
    }

    /** Nothing can write to the field of a record or a lambda. */
    private static boolean canBeSet(Field field) {
        return !field.getDeclaringClass().isRecord()
                && !field.getDeclaringClass().isHidden();
    }
}
