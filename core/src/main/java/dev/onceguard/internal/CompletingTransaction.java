package dev.onceguard.internal;

/**
 * A joined store that has taken the result of a lease. Where a lock covers more than one record, a skipped renewal does not
 * show that this transaction is the one that holds it.
 */
public interface CompletingTransaction {

    /** False if it is open, or the store cannot tell. It takes no lock. */
    boolean hasEnded();
}
