package dev.onceguard.testservers;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** Another JVM on the test class path, which can be killed or paused. It dies with this one. */
public final class ChildJvm implements AutoCloseable {
    private static final Duration LIMIT = Duration.ofMinutes(2);

    private final Process process;
    private final List<String> lines = new ArrayList<>();
    private final Set<Integer> awaited = new HashSet<>();
    private final Thread reader;

    private ChildJvm(Process process) {
        this.process = process;
        this.reader = Daemon.start("child-output", this::readOutput);
    }

    /** Runs the class's {@code main} method. */
    public static ChildJvm start(Class<?> main, String... args) {
        return start(Map.of(), main, args);
    }

    /** Runs the class's {@code main} method, with more environment variables. */
    public static ChildJvm start(Map<String, String> environment, Class<?> main, String... args) {
        List<String> command = new ArrayList<>(List.of(
                Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                "-XX:TieredStopAtLevel=1",
                "-XX:+UseSerialGC",
                "-XX:-UsePerfData",
                "-Xmx256m",
                "-Dfile.encoding=UTF-8",
                "-Dstdout.encoding=UTF-8",
                "-cp",
                System.getProperty("java.class.path"),
                main.getName()));
        command.addAll(List.of(args));
        try {
            ProcessBuilder builder = new ProcessBuilder(command).redirectErrorStream(true);
            builder.environment().putAll(environment);
            Process process = builder.start();
            Watchdog.watch(process);
            return new ChildJvm(process);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /**
     * Returns the first whole line with this prefix that no earlier call returned. Fails with the output so far if the
     * child ends without one, or after two minutes.
     */
    public String awaitLine(String prefix) {
        Wait.until(() -> !reader.isAlive() || indexOf(prefix) >= 0, LIMIT);
        synchronized (lines) {
            int index = indexOf(prefix);
            if (index < 0) {
                throw failure("printed no line that starts with \"" + prefix + "\"");
            }
            awaited.add(index);
            return lines.get(index);
        }
    }

    /** All output so far, standard error included. It is complete after {@link #awaitExit()} or {@link #kill()}. */
    public List<String> lines() {
        synchronized (lines) {
            return List.copyOf(lines);
        }
    }

    /** The output so far, without its first lines. */
    public List<String> linesAfter(int count) {
        synchronized (lines) {
            return List.copyOf(lines.subList(count, lines.size()));
        }
    }

    /** Writes a line to the child's standard input. */
    public void send(String line) {
        try {
            process.getOutputStream().write((line + "\n").getBytes(UTF_8));
            process.getOutputStream().flush();
        } catch (IOException e) {
            throw failure("takes no input (" + e.getMessage() + ")");
        }
    }

    /** Sends SIGKILL and waits until the child is gone. */
    public void kill() {
        // Through the handle, because Process would also close the output before all of it is read.
        process.toHandle().destroyForcibly();
        awaitExit();
    }

    /** Sends SIGTERM, which runs the child's shutdown hooks, and returns at once. */
    public void terminate() {
        signal("TERM");
    }

    /** Sends SIGSTOP. Where the system shows threads, it returns only once each has stopped. */
    public void pause() {
        signal("STOP");
        if (!Wait.until(() -> !Commands.hasRunningThread(process), LIMIT)) {
            throw failure("did not stop in " + LIMIT);
        }
    }

    /** Sends SIGCONT. */
    public void resume() {
        signal("CONT");
    }

    /** Returns the exit code. Fails with the output so far after two minutes. */
    public int awaitExit() {
        if (!Wait.until(() -> !process.isAlive() && !reader.isAlive(), LIMIT)) {
            throw failure("did not end in " + LIMIT);
        }
        return process.exitValue();
    }

    @Override
    public void close() {
        kill();
    }

    private void signal(String name) {
        if (!Commands.signal(process, name)) {
            throw failure("could not be sent SIG" + name);
        }
    }

    private int indexOf(String prefix) {
        synchronized (lines) {
            for (int i = 0; i < lines.size(); i++) {
                if (lines.get(i).startsWith(prefix) && !awaited.contains(i)) {
                    return i;
                }
            }
            return -1;
        }
    }

    private void readOutput() {
        process.inputReader(UTF_8).lines().forEach(line -> {
            synchronized (lines) {
                lines.add(line);
            }
        });
    }

    private AssertionError failure(String what) {
        String state = process.isAlive() ? "running" : "exit code " + process.exitValue();
        return new AssertionError(
                "The child JVM (" + state + ") " + what + ". Its output:\n" + String.join("\n", lines()));
    }
}
