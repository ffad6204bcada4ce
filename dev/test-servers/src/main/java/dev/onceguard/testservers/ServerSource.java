package dev.onceguard.testservers;

import java.io.IOException;
import org.jspecify.annotations.Nullable;

/** Chooses, once, where a server comes from: the environment, else Docker, else a local process. */
final class ServerSource {
    private final String name;
    private final ServerRecipe recipe;
    private @Nullable String url;
    private @Nullable Exception failure;

    ServerSource(String name, ServerRecipe recipe) {
        this.name = name;
        this.recipe = recipe;
    }

    synchronized String url() {
        if (url == null && failure == null) {
            try {
                url = start();
            } catch (IOException | NotInstalledException | RuntimeException e) {
                // Remembered, so that each test does not wait for the same failure again.
                failure = e;
            }
        }
        if (url != null) {
            return url;
        }
        if (failure instanceof NotInstalledException missing) {
            throw skipOrFail(missing);
        }
        throw new IllegalStateException(name + " did not start", failure);
    }

    private String start() throws IOException, NotInstalledException {
        String given = System.getenv(variable());
        if (given != null && !given.isBlank()) {
            return given;
        }
        return Docker.isRunning() ? recipe.startContainer() : recipe.startProcess(process -> {});
    }

    private RuntimeException skipOrFail(NotInstalledException missing) {
        return NoServerException.skipOrFail(
                "No %s server (%s). Start Docker, put a working micromamba on the PATH, or set %s."
                        .formatted(name, missing.getMessage(), variable()));
    }

    private String variable() {
        return "ONCEGUARD_" + name + "_URL";
    }
}
