package dev.onceguard.upsert.internal;

import dev.onceguard.StoreUnavailableException;
import dev.onceguard.jdbc.internal.connection.Diagnosis;
import java.sql.SQLException;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** Reads the definition of the table that the calling thread reaches. Tenants' tables differ, and any may be altered. */
public final class Definitions {

    private static final long RECENT = TimeUnit.SECONDS.toNanos(1);

    private record Reading(Table table, long at) {}

    private final Transactions transactions;
    private final Mapping mapping;
    private volatile @Nullable Reading latest;

    public Definitions(Transactions transactions, Mapping mapping) {
        this.transactions = transactions;
        this.mapping = mapping;
    }

    public Table current() {
        try {
            return transactions.read(connection -> new Catalog(connection).describe(mapping));
        } catch (SQLException e) {
            throw new StoreUnavailableException(
                    "The definition of " + mapping.table() + " could not be read: " + e.getMessage()
                            + Diagnosis.remedyFor(e),
                    e);
        }
    }

    /** For single rows, each of which costs a fraction of a reading. */
    public Table recent() {
        Reading reading = latest;
        long now = System.nanoTime();
        if (reading == null || now - reading.at() > RECENT || !transactions.leadToOneDatabase()) {
            reading = new Reading(current(), now);
            latest = reading;
        }
        return reading.table();
    }
}
