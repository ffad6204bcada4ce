package dev.onceguard.internal;

/** Stands in for exceptions whose messages may quote a payload or a result, since callers log causes. */
public final class Redaction {

    private static final int MOST_CAUSES = 10;

    private Redaction() {}

    /** Keeps the types and stack traces of it and its causes. */
    public static Throwable withoutMessages(Throwable thrown) {
        return withoutMessages(thrown, MOST_CAUSES);
    }

    private static Throwable withoutMessages(Throwable thrown, int causes) {
        Throwable cause = thrown.getCause();
        return standingIn(
                thrown,
                new Exception(
                        thrown.getClass().getName(),
                        cause == null || causes == 1 ? null : withoutMessages(cause, causes - 1)));
    }

    /** For a stand-in that must be of a certain type. */
    public static <T extends Throwable> T standingIn(Throwable thrown, T standIn) {
        standIn.setStackTrace(thrown.getStackTrace());
        return standIn;
    }
}
