package dev.onceguard.spring.internal.aop;

import org.jspecify.annotations.Nullable;

/** Fails a record although the method returned. */
@SuppressWarnings("serial") // It never leaves the starter.
public final class NotStored extends RuntimeException {

    public final @Nullable Object value;

    public NotStored(@Nullable Object value) {
        super(null, null, true, false);
        this.value = value;
    }
}
