package dev.onceguard.upsert;

import java.util.Map;

/** How many rows of a feed had each {@link UpsertOutcome}. Immutable. */
public final class UpsertReport {

    private final Map<UpsertOutcome, Long> counts;

    UpsertReport(Map<UpsertOutcome, Long> counts) {
        this.counts = Map.copyOf(counts);
    }

    /** The rows whose key was new. */
    public long inserted() {
        return counts.getOrDefault(UpsertOutcome.INSERTED, 0L);
    }

    /** The rows that changed their key's values. */
    public long updated() {
        return counts.getOrDefault(UpsertOutcome.UPDATED, 0L);
    }

    /** The rows that were there already. */
    public long unchanged() {
        return counts.getOrDefault(UpsertOutcome.UNCHANGED, 0L);
    }

    /** The rows that lost to a higher version. */
    public long stale() {
        return counts.getOrDefault(UpsertOutcome.STALE, 0L);
    }

    /** The rows that the table cannot hold. */
    public long rejected() {
        return counts.getOrDefault(UpsertOutcome.REJECTED, 0L);
    }

    /** Returns one line for a log, such as {@code 10 inserted, 5 updated, 85 unchanged, 0 stale, 0 rejected}. */
    @Override
    public String toString() {
        return inserted() + " inserted, " + updated() + " updated, " + unchanged() + " unchanged, " + stale()
                + " stale, " + rejected() + " rejected";
    }
}
