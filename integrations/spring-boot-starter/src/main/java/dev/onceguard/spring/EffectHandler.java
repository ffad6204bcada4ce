package dev.onceguard.spring;

import java.lang.annotation.Documented;
import java.lang.annotation.ElementType;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;

/**
 * Runs each effect that a transaction added to the {@code Outbox} under this name: after that transaction's commit, at least once, on
 * any node, and in no order. It needs {@code onceguard-outbox}.
 *
 * <pre>
 * &#64;EffectHandler("receipt")
 * void send(Order order, String key)
 * </pre>
 *
 * <p>The method takes the payload, and may take a key that is the same in every try. The effect is done when it returns, and is tried
 * again if it throws. It is called through the bean's proxy, with no request and no user.
 */
@Documented
@Retention(RetentionPolicy.RUNTIME)
@Target({ElementType.METHOD, ElementType.ANNOTATION_TYPE})
public @interface EffectHandler {

    /** The effect's name, which is stored with each payload. */
    String value();
}
