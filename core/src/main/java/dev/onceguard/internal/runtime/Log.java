package dev.onceguard.internal.runtime;

import java.lang.System.Logger;
import java.lang.System.Logger.Level;

/** The guard's logger. Lines name a record by its id, never by its key, and hold no payload or result. */
public final class Log {

    private static final Logger LOGGER = System.getLogger("dev.onceguard");

    private Log() {}

    public static void write(Level level, String message) {
        LOGGER.log(level, message);
    }

    public static void write(Level level, String message, Throwable cause) {
        LOGGER.log(level, message, cause);
    }
}
