package dev.onceguard.upsert;

/** What became of one row of a feed. */
public enum UpsertOutcome {
    /** Its key was new. */
    INSERTED,
    /** Its key was there with other values, and has this row's now. */
    UPDATED,
    /** Its key was there with these values. Nothing was written. */
    UNCHANGED,
    /** Its key was there with a higher version. Nothing was written. */
    STALE,
    /** The table cannot hold it. Nothing was written. Only {@code upsertAll} says this; {@code upsert} throws. */
    REJECTED
}
