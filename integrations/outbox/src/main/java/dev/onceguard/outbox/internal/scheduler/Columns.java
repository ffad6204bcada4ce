package dev.onceguard.outbox.internal.scheduler;

import com.github.kagkarlsson.scheduler.jdbc.DefaultJdbcCustomization;
import com.github.kagkarlsson.scheduler.serializer.Serializer;
import dev.onceguard.outbox.internal.table.Envelope;
import dev.onceguard.outbox.internal.table.OutboxTable;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Types;
import java.time.Duration;
import java.time.Instant;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** Tells db-scheduler how the table keeps times and data, and which rows are this node's to run. */
final class Columns extends DefaultJdbcCustomization implements Serializer {

    private final Set<String> names;

    /** The names are safe to stand in SQL. */
    Columns(Set<String> names) {
        super(true);
        this.names = names;
    }

    @Override
    public void setInstant(PreparedStatement statement, int index, @Nullable Instant time) throws SQLException {
        if (time == null) {
            statement.setNull(index, Types.BIGINT);
        } else {
            statement.setLong(index, TimeUnit.MICROSECONDS.convert(Duration.between(Instant.EPOCH, time)));
        }
    }

    @Override
    public @Nullable Instant getInstant(ResultSet row, String column) throws SQLException {
        long micros = row.getLong(column);
        return row.wasNull() ? null : OutboxTable.instant(micros);
    }

    /** It leaves out the payloads, since a row is read again once it is picked. */
    @Override
    public String createSelectDueQuery(String table, int limit, String andCondition, boolean byPriority) {
        return "SELECT task_name, task_instance, NULL AS task_data, execution_time, picked, picked_by, last_success,"
                + " last_failure, consecutive_failures, last_heartbeat, version FROM " + table
                + " WHERE picked = ? AND execution_time <= ? " + andCondition + " AND name IN ('"
                + String.join("', '", names) + "') ORDER BY execution_time LIMIT " + limit;
    }

    @Override
    public byte[] serialize(Object data) {
        throw new UnsupportedOperationException("Only the outbox writes its rows");
    }

    @Override
    public <T> T deserialize(Class<T> type, byte[] stored) {
        return type.cast(Envelope.read(stored));
    }
}
