package dev.onceguard.testservers;

import org.opentest4j.TestAbortedException;

/** Aborts a test whose server cannot be had. The message gives the remedy. */
final class NoServerException extends TestAbortedException {
    private static final long serialVersionUID = 1L;

    private NoServerException(String remedy) {
        super(remedy);
    }

    static RuntimeException skipOrFail(String remedy) {
        return Boolean.parseBoolean(System.getenv("CI"))
                ? new IllegalStateException(remedy + " With CI=true no suite may be skipped.")
                : new NoServerException(remedy);
    }
}
