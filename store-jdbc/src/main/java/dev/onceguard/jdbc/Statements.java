package dev.onceguard.jdbc;

import static dev.onceguard.jdbc.Row.COMPLETED;
import static dev.onceguard.jdbc.Row.FAILED;
import static dev.onceguard.jdbc.Row.IN_PROGRESS;
import static java.util.Objects.requireNonNull;

import dev.onceguard.jdbc.internal.Sql;
import dev.onceguard.store.Completion;
import dev.onceguard.store.Ownership;
import dev.onceguard.store.RecordId;
import java.util.List;
import java.util.Objects;
import java.util.function.Function;

/** The SQL that every database shares. Each write checks its own condition, so none trusts an earlier read. */
final class Statements {

    private final Dialect dialect;
    private final String now;

    Statements(Dialect dialect) {
        this.dialect = dialect;
        this.now = dialect.now();
    }

    Sql select(List<RecordId> ids, String result) {
        return whereIdIn(Sql.of(Row.select(dialect, result) + dialect.tableById()), ids);
    }

    /** The limit keeps an optimizer from merging it into a statement around it. */
    Sql selectUnlockedIds(List<RecordId> ids) {
        return whereIdIn(Sql.of("SELECT id AS found FROM " + dialect.tableById()), ids)
                .add(" LIMIT " + Chunks.MAX_ROWS + " FOR UPDATE SKIP LOCKED");
    }

    Sql complete(List<Completion> completions) {
        List<Ownership> owners = completions.stream().map(Completion::owner).toList();
        Sql sql = end(owners, COMPLETED).add(", result = ");
        return whereHeld(
                perRow(sql, completions, completion -> completion.owner().id(), Completion::result), owners);
    }

    Sql fail(List<Ownership> owners) {
        return whereHeld(end(owners, FAILED), owners);
    }

    Sql renew(List<Ownership> owners, List<Records.Extension> withSteps) {
        Sql sql = Sql.of("UPDATE " + dialect.tableById() + " SET ").add(freshLeases(owners));
        if (!withSteps.isEmpty()) {
            sql.add(", result = CASE id");
            withSteps.forEach(each -> sql.add(
                    " WHEN ? THEN " + dialect.bytesParameter(),
                    each.owner().id().bytes(),
                    requireNonNull(each.steps())));
            sql.add(" ELSE result END");
        }
        return whereHeld(sql, owners);
    }

    Sql renewUnlocked(List<Ownership> owners) {
        return dialect.updateFound(
                selectUnlockedIds(owners.stream().map(Ownership::id).toList()), held(owners), freshLeases(owners));
    }

    Sql deleteUnlessLeased(RecordId id) {
        return whereIdIn(Sql.of(dialect.deleteById()), List.of(id))
                .add(" AND expires_at > " + now + " AND (state <> " + IN_PROGRESS + " OR lease_ends_at <= " + now
                        + ")");
    }

    Sql replaceResults(List<RecordId> ids, byte[] replacement) {
        return whereIdIn(Sql.of("UPDATE " + dialect.tableById() + " SET result = ?", replacement), ids)
                .add(" AND result <> ?", replacement);
    }

    Sql selectExpiredIds(int limit) {
        return Sql.of("SELECT id FROM " + dialect.table() + " WHERE expires_at <= " + now)
                .add(" ORDER BY expires_at LIMIT ?", limit);
    }

    Sql deleteIfExpired(List<RecordId> ids) {
        return whereIdIn(Sql.of(dialect.deleteById()), ids).add(" AND expires_at <= " + now);
    }

    private Sql end(List<Ownership> owners, int state) {
        Sql sql = Sql.of("UPDATE " + dialect.tableById() + " SET state = " + state + ", lease_ends_at = " + now)
                .add(", expires_at = " + now + " + ");
        return perRow(sql, owners, Ownership::id, owner -> Row.micros(owner.retention()));
    }

    private Sql freshLeases(List<Ownership> owners) {
        Sql sql = Sql.of("lease_ends_at = " + now + " + ");
        perRow(sql, owners, Ownership::id, owner -> Row.micros(owner.lease())).add(", expires_at = " + now + " + ");
        return perRow(sql, owners, Ownership::id, Row::lifetime);
    }

    private Sql whereHeld(Sql sql, List<Ownership> owners) {
        return whereIdIn(sql, owners.stream().map(Ownership::id).toList())
                .add(" AND ")
                .add(held(owners));
    }

    private Sql held(List<Ownership> owners) {
        Sql sql = Sql.of("state = " + IN_PROGRESS + " AND expires_at > " + now + " AND token = ");
        return perRow(sql, owners, Ownership::id, Ownership::token);
    }

    private static Sql whereIdIn(Sql sql, List<RecordId> ids) {
        return sql.add(" WHERE id IN (")
                .addEach(ids, id -> sql.add("?", id.bytes()))
                .add(")");
    }

    /** Adds an expression that gives each row its own value. CASE is the one form that every driver can bind. */
    private <T> Sql perRow(Sql sql, List<T> items, Function<T, RecordId> id, Function<T, Object> value) {
        Object first = value.apply(items.get(0));
        if (items.stream().allMatch(item -> Objects.deepEquals(first, value.apply(item)))) {
            return sql.add("?", first);
        }
        String when =
                " WHEN ? THEN " + (first instanceof byte[] ? dialect.bytesParameter() : dialect.numberParameter());
        sql.add("CASE id");
        items.forEach(item -> sql.add(when, id.apply(item).bytes(), value.apply(item)));
        return sql.add(" END");
    }
}
