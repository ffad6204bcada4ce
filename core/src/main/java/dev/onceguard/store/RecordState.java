package dev.onceguard.store;

/** How far a key's operation got. */
public enum RecordState {
    /** An owner claimed the key and has not finished. Its lease may be over. */
    IN_PROGRESS,
    /** The operation succeeded, and never runs again while the record lives. */
    COMPLETED,
    /** The last attempt failed. The same payload may run again. */
    FAILED
}
