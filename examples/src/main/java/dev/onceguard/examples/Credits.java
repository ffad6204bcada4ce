package dev.onceguard.examples;

import dev.onceguard.IdempotencyGuard;
import dev.onceguard.IdempotencyKey;
import dev.onceguard.IdempotencyScope;
import dev.onceguard.PayloadFingerprint;
import dev.onceguard.jdbc.JdbcIdempotencyStore;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import org.jdbi.v3.core.Jdbi;

/** Credits an account exactly once per key, in the caller's transaction. */
final class Credits {

    private static final String INSERT = "INSERT INTO credits (account, cents) VALUES (?, ?)";

    private final JdbcIdempotencyStore store;
    private final IdempotencyGuard guard;

    Credits(IdempotencyGuard guard, JdbcIdempotencyStore store) {
        this.store = store;
        this.guard = guard;
    }

    void credit(Jdbi jdbi, String account, String key, long cents) {
        jdbi.useTransaction(handle -> {
            IdempotencyGuard joined = guard.using(store.joining(handle.getConnection()));
            joined.runVoid(
                    IdempotencyScope.of(account, "credit"),
                    IdempotencyKey.of(key),
                    PayloadFingerprint.of(Long.toString(cents)),
                    reservation -> handle.execute(INSERT, account, cents));
        });
    }

    void credit(Connection connection, String account, String key, long cents) throws SQLException {
        connection.setAutoCommit(false);
        try (PreparedStatement insert = connection.prepareStatement(INSERT)) {
            insert.setString(1, account);
            insert.setLong(2, cents);
            IdempotencyGuard joined = guard.using(store.joining(connection));
            joined.runVoid(
                    IdempotencyScope.of(account, "credit"),
                    IdempotencyKey.of(key),
                    PayloadFingerprint.of(Long.toString(cents)),
                    reservation -> insert.executeUpdate());
            connection.commit();
        } catch (SQLException | RuntimeException e) {
            connection.rollback();
            throw e;
        }
    }
}
