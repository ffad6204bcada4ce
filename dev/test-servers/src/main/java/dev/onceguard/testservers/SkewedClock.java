package dev.onceguard.testservers;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Locale;
import java.util.Map;
import java.util.stream.Stream;

/** A wall clock that a test sets for a child process, through Debian's libfaketime. Its monotonic clock stays true. */
public final class SkewedClock {
    private final Path offset;

    /** The file holds the offset, and need not exist. */
    public SkewedClock(Path offset) throws IOException {
        this.offset = offset;
        set(Duration.ZERO);
    }

    /** What gives a process this clock. Without the library this aborts the test, or fails it under {@code CI=true}. */
    public Map<String, String> environment() throws IOException {
        try (Stream<Path> files = Files.walk(Debian.unpack("libfaketime", "libfaketime"))) {
            return Map.of(
                    "LD_PRELOAD",
                            files.filter(file -> file.endsWith("libfaketimeMT.so.1"))
                                    .findAny()
                                    .orElseThrow()
                                    .toString(),
                    "FAKETIME_TIMESTAMP_FILE", offset.toString(),
                    "FAKETIME_CACHE_DURATION", "1",
                    "FAKETIME_DONT_FAKE_MONOTONIC", "1",
                    "FAKETIME_FORCE_MONOTONIC_FIX", "0");
        } catch (NotInstalledException e) {
            throw NoServerException.skipOrFail("No libfaketime (" + e.getMessage() + ").");
        }
    }

    /** The process sees it within two seconds. */
    public void set(Duration skew) throws IOException {
        Path next = Files.writeString(Path.of(offset + ".next"), String.format(Locale.ROOT, "%+d", skew.toSeconds()));
        Files.move(next, offset, java.nio.file.StandardCopyOption.ATOMIC_MOVE);
    }
}
