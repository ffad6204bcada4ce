package dev.onceguard.jdbc;

import static dev.onceguard.message.Disposition.HANDLED;
import static dev.onceguard.message.Disposition.INVALID;
import static dev.onceguard.message.Disposition.RETRY_LATER;
import static java.sql.Connection.TRANSACTION_REPEATABLE_READ;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.params.provider.EnumSource.Mode.MATCH_ANY;

import dev.onceguard.message.Disposition;
import dev.onceguard.message.MessageDeduplicator;
import dev.onceguard.testservers.Database;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.EnumSource;

@ParameterizedClass
@EnumSource(value = Database.class, mode = MATCH_ANY, names = "MYSQL_9|POSTGRES|MARIADB|H2|SQLITE")
class JoinedMessagesTest extends OrdersTest {

    private MessageDeduplicator<String> billing(Connection tx) {
        return MessageDeduplicator.<String>builder(joining(tx), "billing")
                .id(id -> id)
                .orderedBy(id -> id.charAt(0))
                .build();
    }

    /** Fails with an SQL error, which on PostgreSQL aborts the transaction up to the last savepoint. */
    private static void bill(Connection tx, List<String> fresh) throws SQLException {
        for (String id : fresh) {
            insert(tx, id.endsWith("!") ? id.repeat(40) : id);
        }
    }

    @Test
    void poisonLeavesNoWriteAndTheRestCommitsOnce() throws Exception {
        try (Connection tx = transaction(pool, TRANSACTION_REPEATABLE_READ)) {
            List<Disposition> dispositions = billing(tx)
                    .handleAll(
                            List.of("a1", "a2!", "a3", "b1", "b2!", "b3"),
                            fresh -> bill(tx, fresh),
                            (id, e) -> id.startsWith("a"));
            tx.commit();

            assertThat(dispositions).containsExactly(HANDLED, INVALID, HANDLED, HANDLED, RETRY_LATER, RETRY_LATER);
            billing(tx).handleAll(List.of("a1", "a3", "b1", "b3"), fresh -> bill(tx, fresh));
            tx.commit();
        }
        assertThat(orders()).containsExactlyInAnyOrder("a1", "a3", "b1", "b3");
    }

    @Test
    void longBatchThatThrowsLeavesNoWriteEvenIfTheCallerCommits() throws Exception {
        List<String> ids = IntStream.range(0, 600).mapToObj(i -> "m" + i).toList();
        try (Connection tx = transaction()) {
            assertThatThrownBy(() -> billing(tx).handleAll(ids, fresh -> bill(tx, List.of("undone", "m!"))))
                    .isInstanceOf(SQLException.class)
                    .hasNoSuppressedExceptions();
            tx.commit();

            assertThat(billing(tx).handleAll(ids, fresh -> insert(tx, "kept " + fresh.size())))
                    .containsOnly(HANDLED);
            tx.commit();
        }
        assertThat(orders()).containsExactly("kept 600");
    }
}
