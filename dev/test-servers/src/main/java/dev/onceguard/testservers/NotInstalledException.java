package dev.onceguard.testservers;

/** A program is not on this machine and could not be installed. The message is one line. */
final class NotInstalledException extends Exception {
    private static final long serialVersionUID = 1L;

    NotInstalledException(String reason) {
        super(reason);
    }
}
