package dev.onceguard.jdbc;

import static dev.onceguard.jdbc.Fixture.SCOPE;
import static dev.onceguard.jdbc.Fixture.begin;
import static dev.onceguard.jdbc.Fixture.run;
import static java.sql.Connection.TRANSACTION_REPEATABLE_READ;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.params.provider.EnumSource.Mode.MATCH_ANY;

import dev.onceguard.IdempotencyGuard;
import dev.onceguard.IdempotencyKey;
import dev.onceguard.Outcome;
import dev.onceguard.Reservation;
import dev.onceguard.ResultCodec;
import dev.onceguard.StoreUnavailableException;
import dev.onceguard.jdbc.internal.Sql;
import dev.onceguard.store.Claim;
import dev.onceguard.store.ClaimResult;
import dev.onceguard.store.IdempotencyStore;
import dev.onceguard.store.Ownership;
import dev.onceguard.store.RecordId;
import dev.onceguard.store.RecordState;
import dev.onceguard.testservers.Database;
import java.io.IOException;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import javax.sql.DataSource;
import org.assertj.core.util.Throwables;
import org.jdbi.v3.core.Jdbi;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.EnumSource;

@ParameterizedClass
@EnumSource(value = Database.class, mode = MATCH_ANY, names = "MYSQL_9|POSTGRES|MARIADB|H2|SQLITE")
class JoinedRunTest extends OrdersTest {

    @Test
    void recordAndOrderCommitTogetherOrNotAtAll() throws Exception {
        try (Connection tx = transaction()) {
            order(tx, "k1", "rolled back");
            assertThat(guard.find(SCOPE, IdempotencyKey.of("k1"))).isEmpty();
            tx.rollback();
            assertThat(order(tx, "k1", "kept").replayed()).isFalse();
            tx.commit();
            assertThat(order(tx, "k1", "again").value()).isEqualTo("kept");
            tx.commit();
        }
        assertThat(orders()).containsExactly("kept");
    }

    @Test
    void jdbiTransactionCanBeJoined() throws Exception {
        Jdbi jdbi = Jdbi.create(pool);
        jdbi.useTransaction(handle -> order(handle.getConnection(), "k1", "first"));
        jdbi.useTransaction(handle -> order(handle.getConnection(), "k1", "second"));

        assertThat(orders()).containsExactly("first");
    }

    @Test
    void operationThatThrowsLeavesNoWriteEvenIfTheCallerCommits() throws Exception {
        try (Connection tx = transaction()) {
            insert(tx, "before");
            for (Exception thrown : List.of(new IOException("checked"), new IllegalStateException("unchecked"))) {
                assertThatThrownBy(() -> guarded(joining(tx), "k1", reservation -> {
                            insert(tx, "undone");
                            throw thrown;
                        }))
                        .isSameAs(thrown)
                        .hasNoSuppressedExceptions();
            }
            assertThatThrownBy(() -> guarded(joining(tx), "k1", reservation -> {
                        insert(tx, "undone");
                        return "rows: "
                                + Sql.of("INSERT INTO orders (name) VALUES (NULL)")
                                        .update(tx);
                    }))
                    .isInstanceOf(SQLException.class)
                    .hasNoSuppressedExceptions();
            insert(tx, "after");
            tx.commit();
        }
        assertThat(orders()).containsExactlyInAnyOrder("before", "after");
        assertThat(guarded(guard, "k1", reservation -> "attempt " + reservation.attempt())
                        .value())
                .isEqualTo("attempt 4");
    }

    @Test
    void innerRunThatThrowsUndoesOnlyItself() throws Exception {
        try (Connection tx = transaction()) {
            IdempotencyGuard joined = joining(tx);
            guarded(joined, "outer", outer -> {
                insert(tx, "outer");
                assertThatThrownBy(() -> guarded(joined, "inner", inner -> {
                            throw new IOException(insert(tx, "inner"));
                        }))
                        .isInstanceOf(IOException.class);
                assertThat(begin(joined, "outer")).isInstanceOf(Outcome.InProgress.class);
                return "done";
            });
            tx.commit();
        }
        assertThat(orders()).containsExactly("outer");
        assertThat(recordOf("outer").state()).isEqualTo(RecordState.COMPLETED);
        assertThat(recordOf("inner").state()).isEqualTo(RecordState.FAILED);
    }

    @Test
    void outerRunThatThrowsUndoesAnInnerRunAndItsRecord() throws Exception {
        try (Connection tx = transaction()) {
            IdempotencyGuard joined = joining(tx);
            assertThatThrownBy(() -> guarded(joined, "outer", outer -> {
                        insert(tx, "outer");
                        guarded(joined, "inner", inner -> insert(tx, "inner"));
                        throw new IOException("declined");
                    }))
                    .isInstanceOf(IOException.class)
                    .hasNoSuppressedExceptions();
            tx.commit();
        }
        assertThat(orders()).isEmpty();
        assertThat(run(guard, "inner", "again").replayed()).isFalse();
    }

    @Test
    void failedBatchUndoesItsWritesAndFreesEveryKey() throws Exception {
        List<Claim> claims = List.of(claim(3, 1), claim(1, 1), claim(2, 1));
        try (Connection tx = transaction()) {
            IdempotencyStore joined = store.joining(tx);
            insert(tx, "before");
            assertThat(joined.claimAll(claims)).extracting(ClaimResult::attempt).containsExactly(1, 1, 1);
            insert(tx, "undone");
            assertThat(joined.failAll(claims.stream().map(Claim::owner).toList()))
                    .containsExactly(true, true, true);
            tx.commit();
        }
        assertThat(orders()).containsExactly("before");
        assertThat(store.claimAll(List.of(claim(1, 2), claim(2, 2), claim(3, 2))))
                .extracting(ClaimResult::attempt)
                .containsExactly(2, 2, 2);
    }

    @Test
    void noClaimOfABatchCompletesOnceAnotherHasUndoneTheirWrites() throws Exception {
        try (Connection tx = transaction()) {
            IdempotencyStore joined = store.joining(tx);
            joined.claimAll(List.of(claim(1, 1), claim(2, 1)));

            assertThat(joined.fail(claim(1, 1).owner())).isTrue();
            assertThat(joined.complete(claim(2, 1).owner(), new byte[] {0})).isFalse();
        }
    }

    @Test
    void joinedAndLeaseCallersShareAKey() throws Exception {
        Reservation leased = ((Outcome.Started) begin(guard, "leased")).reservation();
        try (Connection tx = transaction()) {
            assertThat(begin(joining(tx), "leased")).isInstanceOf(Outcome.InProgress.class);
            if (server == Database.SQLITE) {
                tx.rollback(); // It has the lock of the whole file.
            }
            assertThat(guard.complete(leased, ResultCodec.string(), "by lease")).isTrue();
            assertThat(order(tx, "leased", "second").value()).isEqualTo("by lease");
            order(tx, "joined", "by transaction");
            tx.commit();
        }
        assertThat(run(guard, "joined", "second").value()).isEqualTo("by transaction");
        assertThat(orders()).containsExactly("by transaction");
    }

    @Test
    void connectionInAutoCommitIsRefused() throws Exception {
        try (Connection connection = pool.getConnection()) {
            assertThatThrownBy(() -> store.joining(connection))
                    .isInstanceOf(IllegalArgumentException.class)
                    .hasMessageContaining("auto-commit");
            connection.setAutoCommit(false);
            IdempotencyGuard joined = joining(connection);
            connection.setAutoCommit(true);
            assertThatThrownBy(() -> run(joined, "k1", "late"))
                    .isInstanceOf(StoreUnavailableException.class)
                    .hasMessageContaining("transaction has ended");
        }
    }

    @Test
    void joinedRunBorrowsNoOtherConnection() throws Exception {
        DataSource oneConnection = pool(1);
        store = JdbcIdempotencyStore.create(oneConnection);
        guard = IdempotencyGuard.of(store);
        try (Connection tx = transaction(oneConnection, TRANSACTION_REPEATABLE_READ)) {
            order(tx, "k1", "first");
            assertThat(tx.getTransactionIsolation()).isEqualTo(TRANSACTION_REPEATABLE_READ);
            assertThat(tx.getAutoCommit()).isFalse();
            tx.commit();
        }
        assertThat(orders()).containsExactly("first");
    }

    private static Claim claim(int number, long token) {
        byte[] id = new byte[32];
        Arrays.fill(id, (byte) number);
        Ownership owner = Ownership.of(RecordId.of(id), token, Duration.ofMinutes(1), Duration.ofHours(1));
        return Claim.of(owner, new byte[] {1}, new byte[] {(byte) number}, new byte[32]);
    }

    @Test
    void reservationsMayCompleteInTheOrderThatTheyBegan() throws Exception {
        try (Connection tx = transaction()) {
            IdempotencyGuard joined = joining(tx);
            Reservation first = ((Outcome.Started) begin(joined, "a")).reservation();
            Reservation second = ((Outcome.Started) begin(joined, "b")).reservation();
            joined.complete(first, ResultCodec.string(), insert(tx, "a"));
            joined.complete(second, ResultCodec.string(), insert(tx, "b"));
            tx.commit();
        }
        assertThat(run(guard, "a", "again").value() + run(guard, "b", "again").value())
                .isEqualTo("ab");
    }

    @Test
    void failureThatUndoesAnEarlierCompletionUndoesItsWritesTooAndSaysSo() throws Exception {
        try (Connection tx = transaction()) {
            IdempotencyGuard joined = joining(tx);
            Reservation first = ((Outcome.Started) begin(joined, "a")).reservation();
            insert(tx, "a");
            Reservation second = ((Outcome.Started) begin(joined, "b")).reservation();
            joined.complete(first, ResultCodec.string(), "a");

            assertThatThrownBy(second::close).hasMessageContaining("has also undone a reservation");
            tx.commit();
        }
        assertThat(orders()).isEmpty();
        assertThat(run(guard, "a", "again").replayed()).isFalse();
    }

    @Test
    void errorThatWouldQuoteTheRowIsWithheld() throws Exception {
        database.execute("ALTER TABLE onceguard_records ADD CONSTRAINT never_done CHECK (state <> 1)");
        try (Connection tx = transaction()) {
            assertThatThrownBy(() -> order(tx, "k1", "secret"))
                    .isInstanceOf(StoreUnavailableException.class)
                    .satisfies(e -> assertThat(Throwables.getStackTrace(e)).doesNotContain("secret", "736563726574"));
            tx.commit();
        }
        assertThat(orders()).isEmpty();
    }
}
