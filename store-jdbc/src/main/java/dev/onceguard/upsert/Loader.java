package dev.onceguard.upsert;

import dev.onceguard.StoreUnavailableException;
import dev.onceguard.internal.concurrent.BackOff;
import dev.onceguard.jdbc.internal.Sql;
import dev.onceguard.jdbc.internal.connection.Diagnosis;
import dev.onceguard.upsert.internal.Table;
import dev.onceguard.upsert.internal.Transactions;
import dev.onceguard.upsert.internal.UnfitTableException;
import java.sql.BatchUpdateException;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Consumer;

/** Gets a chunk of rows committed: again after a race, and by halves until a bad row stands alone. */
record Loader(Transactions transactions, Table table) {

    private static final int MAX_TRIES = 20;
    private static final BackOff AFTER_A_RACE = new BackOff(Duration.ofMillis(1), Duration.ofMillis(10));

    /**
     * Reports each row after its commit, in their order, and holds no connection meanwhile.
     *
     * @param likelyNew whether to try inserting without a look first
     */
    <T> void load(List<FeedRow<T>> rows, boolean likelyNew, Consumer<UpsertResult<T>> report) {
        List<UpsertOutcome> outcomes;
        try {
            outcomes = commitDespiteRaces(rows, likelyNew);
        } catch (SQLException e) {
            requireBadRow(e, rows.get(0));
            if (rows.size() == 1) {
                FeedRow<T> row = rows.get(0);
                String reason = (table.dialect().isDuplicate(e)
                                ? "it clashes with another row on a unique index: "
                                : "the database refuses it: ")
                        + firstLine(e);
                report.accept(FeedRow.refused(row.index(), row.source(), reason).result(UpsertOutcome.REJECTED));
            } else {
                load(rows.subList(0, rows.size() / 2), false, report);
                load(rows.subList(rows.size() / 2, rows.size()), false, report);
            }
            return;
        }
        for (int i = 0; i < rows.size(); i++) {
            report.accept(rows.get(i).result(outcomes.get(i)));
        }
    }

    private void requireBadRow(SQLException error, FeedRow<?> first) {
        if (error instanceof ReadBack.Mismatch) {
            throw new UnfitTableException(stoppedAt(first) + ". " + error.getMessage());
        }
        try {
            if (!table.dialect().isBadRow(error)) {
                throw error;
            }
            Optional<Sql> probe = table.dialect().serverProbe(error);
            if (probe.isPresent()) {
                transactions.read(probe.get()::queryLong);
            }
        } catch (SQLException e) {
            throw new StoreUnavailableException(
                    stoppedAt(first) + ", and running the feed again is safe. " + firstLine(e) + Diagnosis.remedyFor(e),
                    e);
        }
    }

    private String stoppedAt(FeedRow<?> first) {
        return "The load of " + table.name() + " stopped at row " + first.index()
                + ". The rows before it are committed";
    }

    private <T> List<UpsertOutcome> commitDespiteRaces(List<FeedRow<T>> rows, boolean likelyNew) throws SQLException {
        // A trigger could keep a known key from failing on the index.
        if (likelyNew && !table.intercepted()) {
            try {
                return commit(rows, true);
            } catch (SQLException e) {
                if (!table.dialect().isBadRow(e) && !table.dialect().isRace(e)) {
                    throw e;
                }
            }
        }
        int clashes = 0;
        for (int tries = 1; ; tries++) {
            try {
                return commit(rows, false);
            } catch (SQLException e) {
                // If a rival inserted the key, the next read finds it. A clash that stays is on another index.
                // Likewise a trigger may have dropped or renamed a row only because of the rival's.
                boolean clash =
                        e instanceof ReadBack.Mismatch || (table.dialect().isDuplicate(e) && rows.size() == 1);
                boolean mayBeRace = clash ? ++clashes < 3 : table.dialect().isRace(e);
                if (!mayBeRace || tries == MAX_TRIES) {
                    throw e;
                }
                LockSupport.parkNanos(AFTER_A_RACE.afterTries(tries));
            }
        }
    }

    private <T> List<UpsertOutcome> commit(List<FeedRow<T>> rows, boolean assumeNew) throws SQLException {
        return transactions.write(table, connection -> {
            if (!table.isReachedBy(connection)) {
                throw new IllegalStateException(stoppedAt(rows.get(0))
                        + ". The source now leads to another database than when the load began. Keep the thread's"
                        + " tenant selected until the load returns, also in the feed and in the callback.");
            }
            return new Plan<>(table, connection, rows).execute(assumeNew);
        });
    }

    /** Later lines, and the message of a failed batch, repeat the statement or the whole row. */
    private static String firstLine(SQLException error) {
        SQLException first = error instanceof BatchUpdateException && error.getNextException() != null
                ? error.getNextException()
                : error;
        return String.valueOf(first.getMessage()).lines().findFirst().orElse("").replace("; SQL statement:", "");
    }
}
