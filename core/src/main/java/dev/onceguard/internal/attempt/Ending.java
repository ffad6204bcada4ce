package dev.onceguard.internal.attempt;

/** How a call that met no earlier answer has ended. Each has the event of the same name. */
public enum Ending {
    EXECUTED,
    RESULT_DROPPED,
    FAILED,
    LOST,
    STORE_UNAVAILABLE,
    UNRECORDED,
    RECORDED_LATE,
    ABANDONED
}
