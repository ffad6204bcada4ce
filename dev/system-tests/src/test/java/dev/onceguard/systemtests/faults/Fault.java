package dev.onceguard.systemtests.faults;

/** What can happen to one worker, or to the server. */
enum Fault {
    KILL,
    /** For longer than a lease. */
    PAUSE,
    SKEW_THE_CLOCK,
    CUT_BEFORE_A_COMMIT,
    CUT_AFTER_A_COMMIT,
    SILENCE_A_RENEWAL,
    /** A claim or a completion. */
    SILENCE_A_CALL,
    /** The application holds every connection for longer than a lease. */
    FILL_THE_POOL,
    BURST,
    /** Shorter than {@link Life#MARGIN}. */
    SHORT_OUTAGE,
    /** SIGTERM, just before the end of an outage that has left results pending. */
    EXIT,
    /** The same, in an application that shuts its guard down and then closes its pool. */
    SHUT_DOWN,
    CRASH_THE_SERVER
}
