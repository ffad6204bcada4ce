package dev.onceguard.testservers;

import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/**
 * Kills a process when this JVM ends, however it ends. Shutdown hooks do not run after SIGKILL, but the kernel still
 * closes the JVM's pipes, and a shell that reads from one notices.
 */
final class Watchdog {
    private static final String SCRIPT = """
            trap '' HUP INT TERM
            read -r dismissed && exit
            kill -KILL "$1"
            shift
            [ $# -eq 0 ] || { sleep 1; rm -rf -- "$@"; }
            """;

    private Watchdog() {}

    /** The folders are deleted only if the watchdog has to kill the process. */
    static void watch(Process process, Path... folders) throws IOException {
        List<String> command = new ArrayList<>(List.of("/bin/sh", "-c", SCRIPT, "watchdog", "" + process.pid()));
        Stream.of(folders).map(Path::toString).forEach(command::add);
        try {
            Process shell = new ProcessBuilder(command).start();
            // Dismissed at once, because the id of an ended process may be given to another.
            var unused = process.onExit().thenRun(() -> dismiss(shell));
        } catch (IOException e) {
            process.destroyForcibly();
            throw e;
        }
    }

    private static void dismiss(Process shell) {
        try (OutputStream pipe = shell.getOutputStream()) {
            pipe.write('\n');
        } catch (IOException e) {
            shell.destroyForcibly();
        }
    }
}
