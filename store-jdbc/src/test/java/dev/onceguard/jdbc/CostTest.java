package dev.onceguard.jdbc;

import static dev.onceguard.jdbc.Fixture.migrated;
import static dev.onceguard.jdbc.Fixture.run;
import static org.assertj.core.api.Assertions.assertThat;

import dev.onceguard.IdempotencyGuard;
import dev.onceguard.message.MessageDeduplicator;
import java.sql.Connection;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import javax.sql.DataSource;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** The server does the counting, so whatever the driver or Jdbi sends by itself counts too. */
class CostTest extends MySqlTest {

    private DataSource oneConnection;
    private IdempotencyGuard guard;

    @BeforeEach
    void connect() {
        oneConnection = database.pool(config -> config.setMaximumPoolSize(1));
        guard = IdempotencyGuard.of(migrated(oneConnection));
    }

    @Test
    void firstRunIsThreeStatementsOfWhichTwoCommit() throws Exception {
        Map<String, Long> sent = SessionCounts.during(oneConnection, () -> run(guard, "k1", "first"));

        assertThat(sent).isEqualTo(Map.of("Questions", 3L, "Com_select", 1L, "Com_insert", 1L, "Com_update", 1L));
    }

    @Test
    void replayIsOneSelect() throws Exception {
        run(guard, "k1", "first");

        Map<String, Long> sent = SessionCounts.during(
                oneConnection,
                () -> assertThat(run(guard, "k1", "second").value()).isEqualTo("first"));

        assertThat(sent).isEqualTo(Map.of("Questions", 1L, "Com_select", 1L));
    }

    @Test
    void fiveHundredJoinedMessagesAreOneCommitAndFiveStatements() throws Exception {
        JdbcIdempotencyStore store = migrated(oneConnection);
        MessageDeduplicator<Integer> billing = MessageDeduplicator.<Integer>builder(guard, "billing")
                .id(n -> "m" + n)
                .build();
        billing.handle(0, (n, reservation) -> {});
        List<Integer> messages =
                IntStream.range(0, 500).map(n -> n % 400).boxed().toList();
        List<Integer> billed = new ArrayList<>();

        Map<String, Long> sent = SessionCounts.during(oneConnection, () -> {
            try (Connection tx = oneConnection.getConnection()) {
                tx.setAutoCommit(false);
                billing.using(store.joining(tx)).handleAll(messages, billed::addAll);
                tx.commit();
            }
        });

        assertThat(billed).hasSize(399);
        // The caller's own are the commit and the two changes of auto-commit.
        assertThat(sent)
                .isEqualTo(Map.of(
                        "Questions",
                        8L,
                        "Com_select",
                        2L,
                        "Com_insert",
                        1L,
                        "Com_savepoint",
                        1L,
                        "Com_update",
                        1L,
                        "Com_commit",
                        1L,
                        "Com_set_option",
                        2L));
    }
}
