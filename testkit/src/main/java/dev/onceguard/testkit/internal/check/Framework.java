package dev.onceguard.testkit.internal.check;

import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/** Lets the framework that runs a test put its own code around each try of the checks in that test. */
public final class Framework {

    /** A test with a timeout may run its check on a thread that it starts. */
    private static final ThreadLocal<@Nullable UnaryOperator<Subject.Call>> CURRENT = new InheritableThreadLocal<>();

    private Framework() {}

    /** {@code around} is asked once for each check that this thread starts, and may refuse it. */
    public static void enter(UnaryOperator<Subject.Call> around) {
        CURRENT.set(around);
    }

    public static void leave() {
        CURRENT.remove();
    }

    static Subject around(Subject subject) {
        UnaryOperator<Subject.Call> around = CURRENT.get();
        return around == null ? subject : new Subject(subject.setUp(), around.apply(subject.call()), subject.observe());
    }
}
