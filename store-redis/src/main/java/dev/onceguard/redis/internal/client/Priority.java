package dev.onceguard.redis.internal.client;

/** The queue in which a call waits for a connection. */
public enum Priority {
    /** Claims and operators, who are refused if the pool has nothing to lend. */
    CALLERS,
    /** Results, steps and failures, of which a burst brings thousands. */
    OWNERS,
    RENEWALS
}
