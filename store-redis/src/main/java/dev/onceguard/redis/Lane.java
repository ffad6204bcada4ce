package dev.onceguard.redis;

/** Whom a call queues with for a connection. No lane waits behind another. */
enum Lane {
    /** Claims and operators, who are refused if the pool has nothing to lend. */
    CALLERS,
    /** Results, steps and failures, of which a burst brings thousands. */
    OWNERS,
    RENEWALS
}
