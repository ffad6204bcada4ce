package dev.onceguard.jdbc;

import dev.onceguard.jdbc.internal.Sql;
import dev.onceguard.store.Claim;
import dev.onceguard.store.ClaimResult;
import dev.onceguard.store.Completion;
import java.sql.SQLException;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/** The store on one table of one database, through connections of its own. Any thread may use it. */
final class TableStore extends SqlStore {

    final Connections connections;
    private final SingleCalls singles;

    TableStore(Connections connections, SingleCalls singles) {
        this.connections = connections;
        this.singles = singles;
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
    public <T> Optional<T> unwrap(Class<T> type) {
        return Stream.of(this, connections)
                .filter(type::isInstance)
                .map(type::cast)
                .findFirst();
    }

    /** Throws if the table cannot be read. */
    boolean exists() {
        return run((connection, dialect) -> {
            try {
                return Sql.of("SELECT COUNT(*) FROM " + dialect.table() + " WHERE 1 = 0")
                                .queryLong(connection)
                        == 0;
            } catch (SQLException e) {
                if (dialect.classify(e) == Fault.MISSING_TABLE) {
                    return false;
                }
                throw e;
            }
        });
    }

    /** A router may also lead to replicas, and to databases that keep no records. */
    int purgeIfOurs(int limit) {
        return run((connection, dialect) -> {
            try {
                return new Records(connection, dialect, false).purge(limit);
            } catch (SQLException e) {
                Fault fault = dialect.classify(e);
                if (fault == Fault.MISSING_TABLE || fault == Fault.READ_ONLY) {
                    return 0;
                }
                throw e;
            }
        });
    }

    @Override
    <T> T write(long bytes, Connections.Work<T> work) {
        return connections.runCarrying(bytes, Connections.Purpose.OWNER, work);
    }

    @Override
    <T> T run(Connections.Purpose purpose, Connections.Work<T> work) {
        return connections.run(purpose, work);
    }
}
