package dev.onceguard.spring.test;

import dev.onceguard.testkit.CrashCheck;
import java.lang.annotation.Documented;
import java.lang.annotation.ElementType;
import java.lang.annotation.Inherited;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;

/**
 * Lets a {@link CrashCheck} in this {@code @SpringBootTest} break the application's own beans: its guards, its data sources and the
 * services that are named here. The check's call is then a MockMvc request, or a call to a bean or a listener, and has no need of
 * its node. Outside a check the beans work as usual, except that an outbox runs no entries: observe its table.
 *
 * <p>A call may return what MockMvc or MockMvcTester does. The answer is then the status, the {@code Location} and the body.
 */
@Target(ElementType.TYPE)
@Retention(RetentionPolicy.RUNTIME)
@Documented
@Inherited
public @interface EnableCrashCheck {

    /** The names of the beans that stand for outside services. Each call of their methods is a point. */
    String[] services() default {};

    /** As {@link #services}, for all the beans of these types. */
    Class<?>[] serviceTypes() default {};
}
