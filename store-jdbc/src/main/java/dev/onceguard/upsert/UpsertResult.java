package dev.onceguard.upsert;

/**
 * What became of one row of a feed, once that is committed.
 *
 * @param <T> the type of the feed's rows
 */
public final class UpsertResult<T> {

    private final long index;
    private final T row;
    private final UpsertOutcome outcome;
    private final String reason;

    UpsertResult(long index, T row, UpsertOutcome outcome, String reason) {
        this.index = index;
        this.row = row;
        this.outcome = outcome;
        this.reason = reason;
    }

    /** The row's position in the feed, counted from 0. */
    public long index() {
        return index;
    }

    /** The row, as the feed gave it. */
    public T row() {
        return row;
    }

    /** What became of it. */
    public UpsertOutcome outcome() {
        return outcome;
    }

    /** Why it was rejected, in one line, or "" if it was not. Where the database refused it, this may quote a value. */
    public String reason() {
        return reason;
    }

    @Override
    public String toString() {
        return "row " + index + ": " + outcome + (reason.isEmpty() ? "" : ", " + reason);
    }
}
