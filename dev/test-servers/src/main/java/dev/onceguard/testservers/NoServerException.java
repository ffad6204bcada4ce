package dev.onceguard.testservers;

import org.opentest4j.TestAbortedException;

/** Aborts a test whose server cannot be had. The message gives the remedy. */
final class NoServerException extends TestAbortedException {
    private static final long serialVersionUID = 1L;

    NoServerException(String remedy) {
        super(remedy);
    }
}
