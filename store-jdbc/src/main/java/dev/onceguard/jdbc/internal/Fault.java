package dev.onceguard.jdbc.internal;

/** The kinds of SQL error that the store tells apart. */
public enum Fault {
    /** The database undid the transaction to resolve a race, such as a deadlock. Trying again is safe. */
    CONFLICT,
    /** The statement gave up waiting for another transaction's lock. */
    LOCK_TIMEOUT,
    /** The connection broke, so the statement may or may not have taken effect. */
    CONNECTION_LOST,
    /** The statement is larger than the driver or the server allows. */
    TOO_LARGE,
    /** The server takes no writes, as a primary does once a failover has demoted it. */
    READ_ONLY,
    MISSING_TABLE,
    OTHER
}
