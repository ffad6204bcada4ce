package dev.onceguard.spring.internal;

import static java.util.Objects.requireNonNull;

import java.util.Optional;
import java.util.stream.Stream;
import org.springframework.transaction.support.TransactionSynchronizationManager;
import org.springframework.util.ClassUtils;
import org.springframework.util.ReflectionUtils;

/** The JPA sessions that Spring has bound to the calling thread. Neither JPA nor Hibernate need be present. */
public final class Sessions {

    private static final String HOLDER = "org.springframework.orm.jpa.EntityManagerHolder";
    private static final String HIBERNATE = "org.hibernate.Session";

    private Sessions() {}

    /** Whether one may have changes that it has yet to write. */
    public static boolean areDirty() {
        return bound().anyMatch(session ->
                !Types.is(session, HIBERNATE) || Boolean.TRUE.equals(Types.call(session, HIBERNATE, "isDirty")));
    }

    public static Optional<Object> find(Class<?> entity, Object id) {
        return bound().findFirst()
                .map(session -> ReflectionUtils.invokeMethod(
                        ClassUtils.getMethod(
                                ClassUtils.resolveClassName(
                                        "jakarta.persistence.EntityManager", entity.getClassLoader()),
                                "find",
                                Class.class,
                                Object.class),
                        session,
                        entity,
                        id));
    }

    private static Stream<Object> bound() {
        return TransactionSynchronizationManager.getResourceMap().values().stream()
                .filter(holder -> Types.is(holder, HOLDER))
                .map(holder -> requireNonNull(Types.call(holder, HOLDER, "getEntityManager")));
    }
}
