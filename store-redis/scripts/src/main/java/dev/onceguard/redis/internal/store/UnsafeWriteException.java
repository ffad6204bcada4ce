package dev.onceguard.redis.internal.store;

import org.jspecify.annotations.Nullable;

/** Eviction or a failover could lose a write, which the primary may have taken already. */
final class UnsafeWriteException extends IllegalStateException {

    private static final long serialVersionUID = 1L;

    UnsafeWriteException(String message, @Nullable Throwable cause) {
        super(message, cause);
    }
}
