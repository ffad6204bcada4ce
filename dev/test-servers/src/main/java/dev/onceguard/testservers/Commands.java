package dev.onceguard.testservers;

import java.io.File;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Runs programs that end by themselves. */
final class Commands {
    private static final Duration LIMIT = Duration.ofMinutes(10);

    private Commands() {}

    static boolean isOnPath(String program) {
        return Pattern.compile(File.pathSeparator)
                .splitAsStream(System.getenv().getOrDefault("PATH", ""))
                .anyMatch(folder -> Files.isExecutable(Path.of(folder, program)));
    }

    /** Returns false if the process has ended or the signal could not be sent. */
    static boolean signal(Process process, String name) {
        ProcessBuilder kill = new ProcessBuilder("/bin/sh", "-c", "kill -" + name + " " + process.pid());
        try {
            return process.isAlive() && kill.start().onExit().join().exitValue() == 0;
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** False also where there is no {@code /proc} to tell. */
    static boolean hasRunningThread(Process process) {
        try (Stream<Path> threads = Files.list(Path.of("/proc", String.valueOf(process.pid()), "task"))) {
            return threads.anyMatch(Commands::isRunning);
        } catch (IOException e) {
            return false;
        }
    }

    private static boolean isRunning(Path thread) {
        try {
            return Files.readAllLines(thread.resolve("status")).stream()
                    .anyMatch(line -> line.matches("State:\\s+[RSD].*"));
        } catch (IOException e) {
            return false; // It has ended.
        }
    }

    static void run(List<String> command, Path log) throws IOException {
        Process process = new ProcessBuilder(command)
                .redirectErrorStream(true)
                .redirectOutput(log.toFile())
                .start();
        Watchdog.watch(process);
        try {
            if (!Wait.until(() -> !process.isAlive(), LIMIT) || process.exitValue() != 0) {
                throw new IOException(command + " failed or took more than " + LIMIT + ":\n" + Files.readString(log));
            }
        } finally {
            process.destroyForcibly();
        }
    }
}
