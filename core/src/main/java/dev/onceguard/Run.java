package dev.onceguard;

import org.jspecify.annotations.Nullable;

/**
 * The answer to a guarded call.
 *
 * @param <T> the type of the operation's result
 */
public final class Run<T extends @Nullable Object> {

    private final T value;
    private final boolean replayed;
    private final boolean recorded;

    private Run(T value, boolean replayed, boolean recorded) {
        this.value = value;
        this.replayed = replayed;
        this.recorded = recorded;
    }

    static <T extends @Nullable Object> Run<T> executed(T value, boolean recorded) {
        return new Run<>(value, false, recorded);
    }

    static <T extends @Nullable Object> Run<T> replay(T value) {
        return new Run<>(value, true, true);
    }

    /** What the operation returned, now or the first time. Null if it returned null. */
    public T value() {
        return value;
    }

    /** Whether the value comes from the store, and the operation did not run in this call. */
    public boolean replayed() {
        return replayed;
    }

    /**
     * Whether the store has the value, so that a retry replays it. It is false if the store failed after the operation
     * had succeeded (the guard keeps trying), or if the value was too large or could not be encoded.
     */
    public boolean recorded() {
        return recorded;
    }

    @Override
    public String toString() {
        return "Run[replayed=" + replayed + ", recorded=" + recorded + "]";
    }
}
