package dev.onceguard.testkit.internal.check;

import dev.onceguard.testkit.internal.handle.Handles;
import dev.onceguard.testkit.internal.handle.Snapshot;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.function.Executable;
import org.junit.jupiter.api.function.ThrowingSupplier;

/** The user's three callbacks. */
public record Subject(Executable setUp, Call call, ThrowingSupplier<?> observe) {

    public interface Call {
        @Nullable
        Object on(Handles node) throws Throwable;
    }

    /** What {@code observe} gave. A query for the one row may well throw when there are two. */
    record State(Snapshot snapshot, @Nullable Throwable thrown) {}

    void prepare() {
        try {
            setUp.execute();
        } catch (Throwable e) {
            throw new IllegalStateException("setUp() threw " + e, e);
        }
    }

    State look() {
        try {
            return new State(Snapshot.of(observe.get()), null);
        } catch (Throwable e) {
            return new State(
                    Snapshot.of("such that observe() throws " + e.getClass().getSimpleName()), e);
        }
    }
}
