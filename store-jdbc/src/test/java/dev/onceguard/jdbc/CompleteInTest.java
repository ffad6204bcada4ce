package dev.onceguard.jdbc;

import static dev.onceguard.jdbc.Fixture.begin;
import static dev.onceguard.jdbc.Fixture.run;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.params.provider.EnumSource.Mode.MATCH_ANY;

import dev.onceguard.IdempotencyGuard;
import dev.onceguard.Outcome;
import dev.onceguard.Reservation;
import dev.onceguard.ReservationLostException;
import dev.onceguard.Run;
import dev.onceguard.StoreUnavailableException;
import dev.onceguard.testservers.Database;
import java.io.IOException;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

@ParameterizedClass
@EnumSource(value = Database.class, mode = MATCH_ANY, names = "MYSQL_9|POSTGRES|MARIADB|H2|SQLITE")
class CompleteInTest extends OrdersTest {

    @Test
    void transactionThatRollsBackFreesTheKey() throws Exception {
        Run<String> first = guarded(guard, "k1", reservation -> {
            try (Connection tx = transaction()) {
                completeIn(tx, reservation, "rolled back");
                tx.rollback();
                return "rolled back";
            }
        });

        assertThat(first.recorded()).isFalse();
        assertThat(orders()).isEmpty();
        assertThat(run(guard, "k1", "second").replayed()).isFalse();
    }

    @Test
    void retriedTransactionStoresItsLastResult() throws Exception {
        Run<String> first = guarded(guard, "k1", reservation -> {
            try (Connection tx = transaction()) {
                completeIn(tx, reservation, "rolled back");
                tx.rollback();
                completeIn(tx, reservation, "kept");
                tx.commit();
                return "kept";
            }
        });

        assertThat(first.recorded()).isTrue();
        assertThat(orders()).containsExactly("kept");
        assertThat(run(guard, "k1", "second").value()).isEqualTo("kept");
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void throwDoesNotWaitForTheTransactionNorUndoItsResult(boolean stillOpen) throws Exception {
        try (Connection tx = transaction()) {
            assertThatThrownBy(() -> guarded(guard, "k1", reservation -> {
                        completeIn(tx, reservation, "kept");
                        if (!stillOpen) {
                            tx.commit();
                        }
                        throw new IOException("afterwards");
                    }))
                    .isInstanceOf(IOException.class)
                    .hasNoSuppressedExceptions();
            tx.commit();
        }
        assertThat(run(guard, "k1", "second").value()).isEqualTo("kept");
    }

    @Test
    void aTransactionThatGoesOnAfterTheStoreFailedCommitsNoOrder() throws Exception {
        database.execute("ALTER TABLE onceguard_records ADD CONSTRAINT never_done CHECK (state <> 1)");
        try (Reservation reservation = ((Outcome.Started) begin(guard, "k1")).reservation();
                Connection tx = transaction()) {
            assertThatThrownBy(() -> completeIn(tx, reservation, "unrecorded"))
                    .isInstanceOf(StoreUnavailableException.class);
            tx.commit();
        }
        assertThat(orders()).isEmpty();
    }

    @Test
    void aTransactionThatIsRepeatedAfterItsCommitCannotCommitAgain() throws Exception {
        try (Reservation reservation = ((Outcome.Started) begin(guard, "k1")).reservation();
                Connection tx = transaction()) {
            completeIn(tx, reservation, "first");
            tx.commit();
            assertThatThrownBy(() -> completeIn(tx, reservation, "second"))
                    .isInstanceOf(ReservationLostException.class);
            tx.commit();
        }
        assertThat(orders()).containsExactly("first");
    }

    @Test
    void staleOwnerIsRefusedAndCannotCommitEvenIfItCatchesThat() throws Exception {
        IdempotencyGuard paused = guard.toBuilder().maxRunTime(Duration.ZERO).build();
        try (Reservation stale = ((Outcome.Started) begin(paused, "k1")).reservation();
                Connection tx = transaction()) {
            database.execute(Fixture.shiftBack(Duration.ofMinutes(1)));
            order(tx, "k1", "successor");
            tx.commit();

            assertThatThrownBy(() -> completeIn(tx, stale, "stale")).isInstanceOf(ReservationLostException.class);
            if (server != Database.H2 && server != Database.SQLITE) {
                assertThatThrownBy(() -> insert(tx, "afterwards")).isInstanceOf(SQLException.class);
            }
            tx.commit();
            insert(tx, "next transaction");
            tx.commit();
        }
        assertThat(orders()).containsExactlyInAnyOrder("successor", "next transaction");
        assertThat(run(guard, "k1", "third").value()).isEqualTo("successor");
    }
}
