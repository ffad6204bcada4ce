package dev.onceguard.redis;

import java.lang.System.Logger.Level;
import org.jspecify.annotations.Nullable;

/** The module's one logger. */
final class Log {

    private static final System.Logger LOGGER = System.getLogger(RedisIdempotencyStore.class.getName());

    private Log() {}

    static void write(Level level, String message, @Nullable Throwable cause) {
        LOGGER.log(level, message, cause);
    }
}
