package dev.onceguard.testkit.internal.check;

import java.util.function.UnaryOperator;

/** Lets the framework that runs a test put its own code around each try of the checks in that test. */
public final class Framework {

    private static final ThreadLocal<UnaryOperator<Subject.Call>> CURRENT =
            ThreadLocal.withInitial(UnaryOperator::identity);

    private Framework() {}

    /** {@code around} is asked once for each check that this thread starts, and may refuse it. */
    public static void enter(UnaryOperator<Subject.Call> around) {
        CURRENT.set(around);
    }

    public static void leave() {
        CURRENT.remove();
    }

    static Subject around(Subject subject) {
        return new Subject(subject.setUp(), CURRENT.get().apply(subject.call()), subject.observe());
    }
}
