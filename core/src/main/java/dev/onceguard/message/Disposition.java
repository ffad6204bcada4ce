package dev.onceguard.message;

/** What became of a message, and so what to tell its broker. */
public enum Disposition {
    /** The handler ran. Acknowledge it, once a transaction that was joined has committed. */
    HANDLED,
    /** Its handler has completed before. Acknowledge it. */
    DUPLICATE,
    /** It is not known to be handled: another consumer has it and may yet fail. Have it delivered again. */
    RETRY_LATER,
    /** Its id was first used with another payload. No retry helps, so set it aside. */
    CONFLICT,
    /**
     * It has no usable id, was judged to be poison, or failed after a step whose result is gone. No retry helps, so set it
     * aside.
     */
    INVALID
}
