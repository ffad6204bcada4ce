package dev.onceguard.jdbc;

import static java.util.Objects.requireNonNull;

import dev.onceguard.StoreUnavailableException;
import dev.onceguard.store.Claim;
import dev.onceguard.store.ClaimResult;
import dev.onceguard.store.Completion;
import dev.onceguard.store.IdempotencyStore;
import dev.onceguard.store.Ownership;
import java.sql.Connection;
import java.time.Duration;
import java.util.List;
import javax.sql.DataSource;
import org.jdbi.v3.core.Jdbi;
import org.jspecify.annotations.Nullable;

/**
 * Keeps records in one table on MySQL, MariaDB, PostgreSQL or H2, whose clock decides every deadline. Thread-safe.
 *
 * <p>The store borrows a connection for each step and commits on it, so its source must hand out connections of their
 * own. One that returns the connection of the caller's open transaction, as Spring's {@code
 * TransactionAwareDataSourceProxy} does, would have the caller's work committed: pass the pool behind it.
 */
public final class JdbcIdempotencyStore extends SqlStore {

    private final Connections connections;
    private final SingleCalls singles;

    private JdbcIdempotencyStore(Connections connections, boolean mergeCalls, Duration leastPatience) {
        this.connections = connections;
        this.singles = new SingleCalls(connections, mergeCalls, leastPatience);
    }

    /** Returns a store on the table {@code onceguard_records}. It does not connect until it is used. */
    public static JdbcIdempotencyStore create(DataSource dataSource) {
        return builder(dataSource).build();
    }

    /** Like {@link #create(DataSource)}. The store opens handles of its own, even inside one of the caller's. */
    public static JdbcIdempotencyStore create(Jdbi jdbi) {
        return builder(jdbi).build();
    }

    /** Starts a store with the default settings. */
    public static Builder builder(DataSource dataSource) {
        return new Builder(Source.of(requireNonNull(dataSource, "dataSource")));
    }

    /** Starts a store with the default settings. */
    public static Builder builder(Jdbi jdbi) {
        return new Builder(Source.of(requireNonNull(jdbi, "jdbi")));
    }

    /**
     * Creates the table, or brings it to this release's format. It changes nothing when the table is up to date, and
     * several nodes may call it at once.
     *
     * @throws StoreUnavailableException if the database fails or is not supported, or if the table is not Onceguard's or
     *     is from a later release
     */
    public void migrate() {
        connections.run((connection, dialect) -> new Schema(connection, dialect).migrate());
    }

    /**
     * Returns this store inside the connection's open transaction, for {@code guard.using} or {@code
     * reservation.completeIn}. Records then commit with the transaction's other writes or not at all. The store never
     * commits the transaction or closes the connection, and borrows no other. Like the connection, it is for one thread.
     *
     * @param connection to the database that has this store's table
     * @throws IllegalArgumentException if the connection is in auto-commit
     */
    public IdempotencyStore joining(Connection connection) {
        return new JoinedStore(connections, requireNonNull(connection, "connection"));
    }

    @Override
    public List<ClaimResult> claimAll(List<Claim> claims) {
        return claims.size() == 1 ? List.of(singles.claim(claims.get(0))) : super.claimAll(claims);
    }

    @Override
    public List<Boolean> completeAll(List<Completion> completions) {
        return completions.size() == 1 ? List.of(singles.complete(completions.get(0))) : super.completeAll(completions);
    }

    @Override
    public boolean renew(Ownership owner, byte @Nullable [] steps) {
        return singles.renew(new Records.Extension(owner, steps));
    }

    @Override
    <T> T run(Connections.Work<T> work) {
        return connections.run(work);
    }

    /** Collects a store's settings. Not thread-safe. */
    public static final class Builder {

        private final Source source;
        private String table = TableName.DEFAULT;
        private boolean mergeCalls = true;
        private Duration leastPatience = Duration.ofMillis(100);

        private Builder(Source source) {
            this.source = source;
        }

        /**
         * Sets the table, as {@code name} or {@code schema.name}. Each part is 1 to 63 ASCII letters, digits and
         * underscores, and does not start with a digit. The default is {@code onceguard_records}.
         */
        public Builder table(String table) {
            this.table = table;
            return this;
        }

        /**
         * Sets whether callers who arrive during a round trip share the next one, which is the default. Their statement then runs on one
         * of their threads, so turn this off for a source that picks a database by the calling thread.
         */
        public Builder mergeCalls(boolean mergeCalls) {
            this.mergeCalls = mergeCalls;
            return this;
        }

        /** For tests that count statements, to which a pause of the machine would add resent ones. */
        Builder leastPatience(Duration leastPatience) {
            this.leastPatience = leastPatience;
            return this;
        }

        /**
         * Returns the store.
         *
         * @throws IllegalArgumentException if the table's name is not valid
         */
        public JdbcIdempotencyStore build() {
            return new JdbcIdempotencyStore(new Connections(source, TableName.parse(table)), mergeCalls, leastPatience);
        }
    }
}
