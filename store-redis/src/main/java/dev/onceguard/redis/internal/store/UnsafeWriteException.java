package dev.onceguard.redis.internal.store;

import org.jspecify.annotations.Nullable;

/** The primary took a write, but eviction or a failover could lose it. */
final class UnsafeWriteException extends IllegalStateException {

    private static final long serialVersionUID = 1L;

    UnsafeWriteException(String message, @Nullable Throwable cause) {
        super(message, cause);
    }
}
