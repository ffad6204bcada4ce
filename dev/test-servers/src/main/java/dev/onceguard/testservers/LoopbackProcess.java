package dev.onceguard.testservers;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/** A private server process with a free loopback port and a folder of its own. Both go when the JVM ends. */
final class LoopbackProcess {
    static final String HOST = "127.0.0.1";
    private static final Duration START_LIMIT = Duration.ofMinutes(2);

    private final Path folder;
    private final int port;
    private volatile @Nullable Process process;

    LoopbackProcess(String name) throws IOException {
        folder = Files.createTempDirectory("onceguard-" + name + "-");
        port = freePort();
        Runtime.getRuntime().addShutdownHook(new Thread(this::stop));
    }

    static int freePort() {
        try (ServerSocket socket = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
            return socket.getLocalPort();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    Path folder() {
        return folder;
    }

    int port() {
        return port;
    }

    void start(List<String> command, BooleanSupplier answers) throws IOException {
        Path log = folder.resolve("server.log");
        Process started = new ProcessBuilder(command)
                .redirectErrorStream(true)
                .redirectOutput(log.toFile())
                .start();
        process = started;
        Watchdog.watch(started, folder);
        if (!Wait.until(() -> !started.isAlive() || answers.getAsBoolean(), START_LIMIT) || !started.isAlive()) {
            started.destroyForcibly();
            throw new IOException(
                    command + " ended or did not answer in " + START_LIMIT + ":\n" + Files.readString(log));
        }
    }

    void signal(String name) {
        Process started = process;
        if (started == null || !Commands.signal(started, name)) {
            throw new IllegalStateException("The server on port " + port + " could not be sent SIG" + name);
        }
    }

    void stop() {
        Process started = process;
        if (started != null) {
            // The data is thrown away, so an orderly shutdown would only cost time.
            started.destroyForcibly().onExit().join();
        }
        try {
            Folders.delete(folder);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
