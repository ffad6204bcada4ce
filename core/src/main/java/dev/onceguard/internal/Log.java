package dev.onceguard.internal;

import java.lang.System.Logger;
import java.lang.System.Logger.Level;
import org.jspecify.annotations.Nullable;

/** The one logger. Nothing that it gets may hold a key, a payload or a result. */
public final class Log {

    private static final Logger LOGGER = System.getLogger("dev.onceguard");

    private Log() {}

    public static void write(Level level, String message) {
        LOGGER.log(level, message);
    }

    public static void write(Level level, String message, @Nullable Throwable cause) {
        LOGGER.log(level, message, cause);
    }
}
