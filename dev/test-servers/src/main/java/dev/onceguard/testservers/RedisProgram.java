package dev.onceguard.testservers;

import java.io.IOException;
import org.jspecify.annotations.Nullable;

/** The servers that the Redis store is tested on. They come from conda-forge, and Valkey also from the PATH. */
public enum RedisProgram {
    VALKEY("valkey-server", "9.1"),
    REDIS_8("redis-server", "8"),
    /** The oldest that the store supports. */
    REDIS_6_2("redis-server", "6.2");

    private final String command;
    private final String version;

    /** Remembered, so that each test does not wait for the same failure again. */
    @SuppressWarnings("ImmutableEnumChecker")
    private @Nullable String whyMissing;

    RedisProgram(String command, String version) {
        this.command = command;
        this.version = version;
    }

    synchronized String find() throws IOException {
        // A Redis on the PATH could be of any version.
        if (this == VALKEY && Commands.isOnPath(command)) {
            return command;
        }
        if (whyMissing == null) {
            try {
                return CondaForge.install(Cache.USER, command, version)
                        .resolve("bin/" + command)
                        .toString();
            } catch (NotInstalledException e) {
                whyMissing = e.getMessage();
            }
        }
        throw NoServerException.skipOrFail(
                "No %s %s (%s). Put a working micromamba on the PATH.".formatted(command, version, whyMissing));
    }
}
