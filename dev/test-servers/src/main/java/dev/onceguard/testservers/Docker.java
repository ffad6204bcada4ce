package dev.onceguard.testservers;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.stream.Stream;
import org.testcontainers.DockerClientFactory;

/** Tells whether Testcontainers can be used. */
final class Docker {
    private Docker() {}

    static boolean isRunning() {
        // Testcontainers takes seconds to find out that there is nothing, so look for a trace of Docker first.
        return leftATrace() && DockerClientFactory.instance().isDockerAvailable();
    }

    private static boolean leftATrace() {
        Path home = Path.of(System.getProperty("user.home"));
        return System.getenv("DOCKER_HOST") != null
                || Stream.of(
                                Path.of("/var/run/docker.sock"),
                                Path.of(System.getenv().getOrDefault("XDG_RUNTIME_DIR", "/run"), "docker.sock"),
                                home.resolve(".docker"),
                                home.resolve(".testcontainers.properties"))
                        .anyMatch(Files::exists);
    }
}
