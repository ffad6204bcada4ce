package dev.onceguard.jdbc.internal.record;

import static dev.onceguard.jdbc.internal.record.Row.FAILED;
import static dev.onceguard.jdbc.internal.record.Row.IN_PROGRESS;

import dev.onceguard.jdbc.internal.Sql;
import dev.onceguard.store.Claim;
import java.util.List;
import java.util.function.UnaryOperator;

/** {@link dev.onceguard.store.Rule#claim} in SQL: the rows that an upsert offers, and what it does to those it meets. */
public final class ClaimUpsert {

    public static final String COLUMNS =
            "id, scope, idempotency_key, fingerprint, state, token, attempt, started_at, lease_ends_at, expires_at";

    private final String table;
    private final UnaryOperator<String> offered;
    private final String expired;
    private final String free;
    private final String won;

    /** {@code offered} spells a column of the row that the statement offers. Its {@code started_at} is the time now. */
    public ClaimUpsert(String table, UnaryOperator<String> offered) {
        this.table = table;
        this.offered = offered;
        String now = offered.apply("started_at");
        String samePayload = stored("fingerprint") + " = " + offered.apply("fingerprint");
        String sameToken = stored("token") + " = " + offered.apply("token");
        String inProgress = stored("state") + " = " + IN_PROGRESS;
        String abandoned =
                inProgress + " AND " + stored("lease_ends_at") + " <= " + now + " AND NOT (" + sameToken + ")";
        this.expired = stored("expires_at") + " <= " + now;
        this.free = expired + " OR (" + samePayload + " AND (" + stored("state") + " = " + FAILED + " OR (" + abandoned
                + ")))";
        this.won = free + " OR (" + samePayload + " AND " + inProgress + " AND " + sameToken + ")";
    }

    public static Sql addRows(Sql sql, List<Claim> claims, StoreDialect dialect) {
        return addRows(sql, claims, "(" + values(dialect, dialect.startedAt()) + ")");
    }

    /** The values of one row. {@code startedAt} spells the time now for those that follow that column. */
    public static String values(StoreDialect dialect, String startedAt) {
        String number = dialect.numberParameter();
        return (dialect.bytesParameter() + ", ").repeat(4) + IN_PROGRESS + ", " + number + ", 1, " + dialect.now()
                + (", " + startedAt + " + " + number).repeat(2);
    }

    /** {@code row} has a placeholder for the id, scope, key, fingerprint, token, lease and lifetime. */
    public static Sql addRows(Sql sql, List<Claim> claims, String row) {
        return sql.addEach(
                claims,
                claim -> sql.add(
                        row,
                        claim.id().bytes(),
                        claim.scope(),
                        claim.key(),
                        claim.fingerprint(),
                        claim.owner().token(),
                        Row.micros(claim.owner().lease()),
                        Row.lifetime(claim.owner())));
    }

    /**
     * On MySQL each assignment sees those before it, and elsewhere none does. This order is right either way: a claim
     * that wins stays {@code free} until its token and state are in, and from then on it is {@code won}.
     */
    public String assignments() {
        return String.join(
                ", ",
                "attempt = CASE WHEN " + expired + " THEN 1 WHEN " + free + " THEN " + stored("attempt") + " + 1 ELSE "
                        + stored("attempt") + " END",
                "result = CASE WHEN " + expired + " THEN NULL ELSE " + stored("result") + " END",
                takeIf(expired, "started_at"),
                takeIf(expired, "fingerprint"),
                takeIf(free, "token"),
                takeIf(free, "state"),
                takeIf(won, "lease_ends_at"),
                takeIf(won, "expires_at"));
    }

    /** Whether the claim takes the row that it meets. */
    public String won() {
        return won;
    }

    private String takeIf(String condition, String column) {
        return column + " = CASE WHEN " + condition + " THEN " + offered.apply(column) + " ELSE " + stored(column)
                + " END";
    }

    private String stored(String column) {
        return table + "." + column;
    }
}
