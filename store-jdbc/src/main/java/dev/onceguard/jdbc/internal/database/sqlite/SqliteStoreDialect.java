package dev.onceguard.jdbc.internal.database.sqlite;

import static java.util.Objects.requireNonNull;

import dev.onceguard.internal.CompletingTransaction;
import dev.onceguard.jdbc.internal.Deadline;
import dev.onceguard.jdbc.internal.Fault;
import dev.onceguard.jdbc.internal.Sql;
import dev.onceguard.jdbc.internal.record.ClaimUpsert;
import dev.onceguard.jdbc.internal.record.StoreDialect;
import dev.onceguard.jdbc.internal.record.Work;
import dev.onceguard.jdbc.internal.schema.Schema;
import dev.onceguard.jdbc.internal.schema.TableName;
import dev.onceguard.store.Claim;
import dev.onceguard.store.IdempotencyStore.Renewal;
import dev.onceguard.store.Ownership;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.atomic.AtomicReference;

/** SQLite has no row locks. Each write takes the file's {@link WriteLock}, and enters the {@link LeaseNotes} first. */
final class SqliteStoreDialect implements StoreDialect {

    private static final int TOO_BIG = 18;

    /** The lock may be that of the very thread that is renewing. */
    private static final Duration RENEWAL_WAIT = Duration.ofSeconds(1);

    private static final Duration MIGRATION_WAIT = Duration.ofMinutes(1);

    private final TableName name;
    private final String table;
    private final String onConflict;
    private final LeaseNotes notes;

    /** The store's own connections that have the lock. To the driver they are still in auto-commit. */
    private final Set<Connection> holders =
            Collections.synchronizedSet(Collections.newSetFromMap(new IdentityHashMap<>()));

    SqliteStoreDialect(TableName name, Path file) {
        this.name = name;
        this.table = name.quoted('"');
        this.notes = new LeaseNotes(file, name);
        ClaimUpsert upsert = new ClaimUpsert("met", column -> "excluded." + column);
        this.onConflict = "UPDATE SET " + upsert.assignments() + " WHERE " + upsert.won();
    }

    @Override
    public String table() {
        return table;
    }

    @Override
    public Sql updateFound(Sql query, Sql condition, Sql assignments) {
        return Sql.of("UPDATE " + table + " SET ")
                .add(assignments)
                .add(" WHERE id IN (")
                .add(query)
                .add(") AND ")
                .add(condition);
    }

    @Override
    public String now() {
        return "(CAST(ROUND(unixepoch('subsec') * 1000) AS INTEGER) * 1000)";
    }

    @Override
    public Duration clockTick() {
        return Duration.ofMillis(1);
    }

    /** A part of no bytes is NULL. */
    @Override
    public String firstBytes(String bytes, int count) {
        return "COALESCE(SUBSTR(" + bytes + ", 1, " + count + "), " + bytes + ")";
    }

    /** The operator makes text of its operands, in the file's encoding. */
    @Override
    public String concat(String bytes, String moreBytes) {
        return "unhex(hex(" + bytes + ") || hex(" + moreBytes + "))";
    }

    @Override
    public String onlyIfCommitted() {
        return "";
    }

    @Override
    public String latest() {
        return "";
    }

    @Override
    public String skipLocked() {
        return "";
    }

    @Override
    public boolean insertsFirst() {
        return true;
    }

    /** A replay would wait for any writer, and a read is no round trip. */
    @Override
    public boolean mayWriteUnread() {
        return false;
    }

    @Override
    public boolean insertNew(Connection connection, List<Claim> claims) throws SQLException {
        return insert(connection, claims, "NOTHING") == claims.size();
    }

    @Override
    public boolean upsert(Connection connection, List<Claim> claims) throws SQLException {
        insert(connection, claims, onConflict);
        return false;
    }

    /** A statement that does not get the lock leaves its transaction as it was. */
    @Override
    public boolean upsertJoined(Connection connection, List<Claim> claims, boolean unseen) throws SQLException {
        return upsert(connection, claims);
    }

    private int insert(Connection connection, List<Claim> claims, String otherwise) throws SQLException {
        notes.requireUsable();
        Sql insert = Sql.of("INSERT INTO " + table + " AS met (" + ClaimUpsert.COLUMNS + ") VALUES ");
        return update(connection, ClaimUpsert.addRows(insert, claims, this).add(" ON CONFLICT (id) DO " + otherwise));
    }

    @Override
    public int update(Connection connection, Sql statement) throws SQLException {
        return holders.contains(connection)
                ? statement.update(connection)
                : locked(connection, lock(connection), (held, dialect) -> statement.update(held));
    }

    /** Once a transaction has read, it can no longer wait for the lock. Without it, the read may still find an answer. */
    @Override
    public void beforeJoinedClaim(Connection connection) throws SQLException {
        try {
            lock(connection).takeInTransaction();
        } catch (SQLException e) {
            throwUnless(e, Fault.LOCK_TIMEOUT);
        }
    }

    @Override
    public List<Renewal> renew(Connection connection, List<Ownership> owners, Work<List<Renewal>> renewal)
            throws SQLException {
        WriteLock lock = WriteLock.within(RENEWAL_WAIT, connection, name).givingWay(notes.keeping(owners));
        try {
            return locked(connection, lock, renewal);
        } catch (SQLException e) {
            throwUnless(e, Fault.LOCK_TIMEOUT);
            return Collections.nCopies(owners.size(), Renewal.SKIPPED);
        }
    }

    @Override
    public CompletingTransaction watch(Connection connection) throws SQLException {
        return CallersTransaction.watch(connection);
    }

    private WriteLock lock(Connection connection) {
        return WriteLock.within(Deadline.FOR_A_LOCK, connection, name);
    }

    private <T> T locked(Connection connection, WriteLock lock, Work<T> work) throws SQLException {
        if (!connection.getAutoCommit()) {
            lock.takeInTransaction();
            // The notes stay, since the caller may roll back.
            notes.enter(connection);
            return work.on(connection, this);
        }
        List<LeaseNotes.Note> entered = new ArrayList<>();
        AtomicReference<T> answer = new AtomicReference<>();
        holders.add(connection);
        try {
            lock.holdDuring(() -> {
                entered.addAll(notes.enter(connection));
                answer.set(work.on(connection, this));
            });
        } finally {
            holders.remove(connection);
        }
        notes.discard(entered);
        return requireNonNull(answer.get());
    }

    @Override
    public boolean canReadUncommitted() {
        return false;
    }

    /** Whoever gets the lock knows that every earlier writer has ended. */
    @Override
    public List<String> unseenWriters(Connection connection) throws SQLException {
        try {
            return locked(connection, lock(connection), (held, dialect) -> List.of());
        } catch (SQLException e) {
            throwUnless(e, Fault.LOCK_TIMEOUT);
            return List.of("the writer");
        }
    }

    /** Half of the usual limit on a value, since {@link #concat} doubles it. */
    @Override
    public int maxStatementBytes() {
        return 500_000_000;
    }

    @Override
    public Fault classify(SQLException error) {
        if (WriteLock.isTaken(error)) {
            return Fault.LOCK_TIMEOUT;
        } else if (error.getErrorCode() == TOO_BIG) {
            return Fault.TOO_LARGE;
        }
        return String.valueOf(error.getMessage()).contains("no such table") ? Fault.MISSING_TABLE : Fault.OTHER;
    }

    @Override
    public String schemaFolder() {
        return "sqlite";
    }

    @Override
    public Optional<String> tableComment(Connection connection) throws SQLException {
        String query = "SELECT sql FROM \"" + Pragmas.schemaOf(name)
                + "\".sqlite_schema WHERE type = 'table' AND name = ? COLLATE NOCASE";
        return Sql.of(query, name.name()).queryTexts(connection).stream().findFirst();
    }

    /** A process that starts must not wait for another's transaction when there is nothing to do. */
    @Override
    public void migrateAlone(Connection connection, Sql.Action migration) throws SQLException {
        if (new Schema(connection, this).isCurrent()) {
            Pragmas.requireSafe(connection, Pragmas.schemaOf(name));
            migration.run();
        } else {
            WriteLock.within(MIGRATION_WAIT, connection, name).holdDuring(migration);
        }
    }
}
