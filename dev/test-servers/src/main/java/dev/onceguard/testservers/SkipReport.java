package dev.onceguard.testservers;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.nio.file.StandardOpenOption.APPEND;
import static java.nio.file.StandardOpenOption.CREATE;

import java.io.FileDescriptor;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.PrintStream;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;

/**
 * Ends a build with the suites that were skipped for want of a server. Test JVMs note them in a file, and Maven's own
 * JVM prints it as it exits, which is the only moment after Maven's summary.
 */
public final class SkipReport {
    private SkipReport() {}

    /** Run inside Maven before any test, with the project's root folder as the argument. */
    public static void main(String[] args) throws IOException {
        Path notes = notesUnder(Path.of(args[0]));
        Files.deleteIfExists(notes);
        // The plugin destroys the current thread group when this method returns.
        ThreadGroup lasting = Thread.currentThread().getThreadGroup().getParent();
        Runtime.getRuntime().addShutdownHook(new Thread(lasting, () -> print(notes)));
    }

    static synchronized void note(Path root, String suite, String remedy) {
        Path notes = notesUnder(root);
        try {
            Files.createDirectories(notes.getParent());
            Files.write(notes, List.of("  " + suite, remedy), CREATE, APPEND);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private static void print(Path notes) {
        if (!Files.exists(notes)) {
            return;
        }
        // Maven has taken down its console by now.
        PrintStream out = new PrintStream(new FileOutputStream(FileDescriptor.out), true, UTF_8);
        try (Stream<String> lines = Files.lines(notes)) {
            out.println("\nSKIPPED, in whole or in part, for want of a server:");
            // Suites are indented, so they sort before the remedies.
            lines.distinct().sorted().forEach(out::println);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private static Path notesUnder(Path root) {
        return root.resolve("target/skipped-suites.txt");
    }
}
