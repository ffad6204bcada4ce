package dev.onceguard.spring.internal.transaction;

import static java.util.Objects.requireNonNull;

import java.lang.reflect.Method;
import org.jspecify.annotations.Nullable;
import org.springframework.util.ReflectionUtils;

/** Finds the session of a MongoTransactionManager's transaction. By name, since Spring Data hides the type, and may be absent. */
final class MongoSessions {

    private static final String TRANSACTION =
            "org.springframework.data.mongodb.MongoTransactionManager$MongoTransactionObject";

    private MongoSessions() {}

    static @Nullable Object of(Object transaction) {
        if (!transaction.getClass().getName().equals(TRANSACTION)) {
            return null;
        }
        Method session = requireNonNull(ReflectionUtils.findMethod(transaction.getClass(), "getSession"));
        ReflectionUtils.makeAccessible(session);
        return ReflectionUtils.invokeMethod(session, transaction);
    }
}
