package dev.onceguard.testservers;

import java.io.IOException;
import org.jspecify.annotations.Nullable;

/** Finds Valkey's server program: on the PATH, else from conda-forge. */
final class ValkeyProgram {
    private static final String NAME = "valkey-server";
    private static final String VERSION = "9.1";

    /** Remembered, so that each test does not wait for the same failure again. */
    private static @Nullable String whyMissing;

    private ValkeyProgram() {}

    static synchronized String find() throws IOException {
        if (Commands.isOnPath(NAME)) {
            return NAME;
        }
        if (whyMissing == null) {
            try {
                return CondaForge.install(Cache.USER, NAME, VERSION)
                        .resolve("bin/" + NAME)
                        .toString();
            } catch (NotInstalledException e) {
                whyMissing = e.getMessage();
            }
        }
        throw NoServerException.skipOrFail(
                "No Valkey server (%s). Put %s or a working micromamba on the PATH.".formatted(whyMissing, NAME));
    }
}
