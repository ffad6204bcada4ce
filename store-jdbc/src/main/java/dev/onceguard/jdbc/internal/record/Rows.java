package dev.onceguard.jdbc.internal.record;

import static dev.onceguard.store.RecordState.COMPLETED;

import dev.onceguard.jdbc.internal.Sql;
import dev.onceguard.store.IdempotencyStore.Expiries;
import dev.onceguard.store.RecordId;
import dev.onceguard.store.Rule;
import dev.onceguard.store.StoredRecord;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Reads and writes the table's rows by their ids, on one connection. */
final class Rows {

    /** A row must change between two statements to cost a round, so even a second round is rare. */
    static final int MAX_ROUNDS = 5;

    final Connection connection;
    final StoreDialect dialect;
    final Statements sql;
    final boolean joined;
    private final Expiries expiries;

    Rows(Connection connection, StoreDialect dialect, boolean joined, Expiries expiries) {
        this.connection = connection;
        this.dialect = dialect;
        this.sql = new Statements(dialect);
        this.joined = joined;
        this.expiries = expiries;
    }

    Map<RecordId, Row> read(List<RecordId> ids, String ending) throws SQLException {
        return read(sql.select(ids, "result").add(ending));
    }

    Map<RecordId, Row> read(Sql select) throws SQLException {
        Map<RecordId, Row> rows = new HashMap<>();
        dialect.byIndex(select, joined)
                .query(connection, Row::read)
                .forEach(row -> rows.put(row.record().id(), row));
        return rows;
    }

    List<RecordId> ids(Sql select) throws SQLException {
        return dialect.byIndex(select, joined).query(connection, Row::readId);
    }

    int update(Sql statement) throws SQLException {
        return dialect.update(connection, dialect.byIndex(statement, joined));
    }

    /** The most that the database's clock can have moved. */
    Duration since(long sentAt) {
        return dialect.clockTick().plusNanos(System.nanoTime() - sentAt);
    }

    /** Deletes those that have expired unfinished. One by one, since the count is what picks a single node to report each. */
    int dropUnfinished(Collection<Row> rows) throws SQLException {
        int dropped = 0;
        for (Row row : rows) {
            StoredRecord found = row.record();
            if (found.state() != COMPLETED
                    && Rule.isExpired(found, row.now())
                    && update(sql.deleteIfExpired(List.of(found.id()), /* completed= */ false)) == 1) {
                expiries.add(found);
                dropped++;
            }
        }
        return dropped;
    }
}
