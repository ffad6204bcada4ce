package dev.onceguard.jdbc.internal.record;

import dev.onceguard.jdbc.internal.Sql;
import java.nio.ByteBuffer;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.function.LongFunction;

/**
 * A table as positions from 0 to {@code end}, for reading all of it in statements that are each short. The first slice is narrow
 * enough for any table, and the others follow the time that they take.
 *
 * @param column what orders the rows
 * @param position spells a value of that column
 */
public record Slices(String column, long end, LongFunction<Sql> position) {

    interface Query<T> {
        T on(Connection connection, StoreDialect dialect, Sql inSlice) throws SQLException;
    }

    private record Timed<T>(T answer, long nanos) {}

    private static final long FIRST_WIDTH = 256;
    private static final long SHORT = TimeUnit.MILLISECONDS.toNanos(25);

    /** Ids are hashes, so their first three bytes spread rows evenly. */
    static final Slices BY_ID = new Slices(
            "id",
            1 << 24,
            at -> Sql.of("?", ByteBuffer.allocate(32).putInt((int) (at << 8)).array()));

    static <T> void read(Work.Runner store, Query<T> query, Consumer<T> collect) {
        Slices slices = store.run((connection, dialect) -> dialect.slices(connection));
        long width = FIRST_WIDTH;
        long roundTrip = Long.MAX_VALUE;
        long from = 0;
        do {
            Sql inSlice = slices.between(from, from + width);
            Timed<T> slice = store.run((connection, dialect) -> {
                long sentAt = System.nanoTime();
                return new Timed<>(query.on(connection, dialect, inSlice), System.nanoTime() - sentAt);
            });
            collect.accept(slice.answer());
            from += width;
            roundTrip = Math.min(roundTrip, slice.nanos());
            long work = slice.nanos() - roundTrip;
            width = work < SHORT ? 2 * width : work > 4 * SHORT ? Math.max(width / 2, FIRST_WIDTH) : width;
        } while (from < slices.end);
    }

    /** The last is open, since a table may grow meanwhile. */
    private Sql between(long from, long to) {
        Sql sql = Sql.of(column + " >= ").add(position.apply(from));
        return to >= end ? sql : sql.add(" AND " + column + " < ").add(position.apply(to));
    }
}
