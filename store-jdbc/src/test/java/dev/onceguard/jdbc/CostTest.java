package dev.onceguard.jdbc;

import static dev.onceguard.jdbc.Fixture.bringNewKeys;
import static dev.onceguard.jdbc.Fixture.migrated;
import static dev.onceguard.jdbc.Fixture.run;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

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
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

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
    void loneFirstRunAmongNewKeysIsTwoStatements() throws Exception {
        bringNewKeys(guard, "new");

        Map<String, Long> sent = SessionCounts.during(oneConnection, () -> run(guard, "k1", "first"));

        assertThat(sent).isEqualTo(Map.of("Questions", 2L, "Com_insert", 1L, "Com_update", 1L));
    }

    @Test
    void firstRunAfterAReplayReadsFirst() throws Exception {
        bringNewKeys(guard, "new");
        run(guard, "new0", "again");

        Map<String, Long> sent = SessionCounts.during(oneConnection, () -> run(guard, "k1", "first"));

        assertThat(sent).isEqualTo(Map.of("Questions", 3L, "Com_select", 1L, "Com_insert", 1L, "Com_update", 1L));
    }

    @Test
    void replayAmongReplaysIsOneSelect() throws Exception {
        bringNewKeys(guard, "new");
        run(guard, "k1", "first");
        run(guard, "new0", "again");

        Map<String, Long> sent = SessionCounts.during(
                oneConnection,
                () -> assertThat(run(guard, "k1", "second").value()).isEqualTo("first"));

        assertThat(sent).isEqualTo(Map.of("Questions", 1L, "Com_select", 1L));
    }

    @Test
    void batchAmongNewKeysIsNotReadAndAKnownMessageInItIsStillSkipped() throws Exception {
        MessageDeduplicator<Integer> billing = MessageDeduplicator.<Integer>builder(guard, "billing")
                .id(n -> "m" + n)
                .build();
        List<Integer> billed = new ArrayList<>();
        assertThatThrownBy(() -> billing.handle(-1, (n, reservation) -> {
                    throw new IllegalStateException();
                }))
                .isInstanceOf(IllegalStateException.class);
        billing.handleAll(IntStream.range(0, 100).boxed().toList(), billed::addAll);

        Map<String, Long> sent = SessionCounts.during(
                oneConnection,
                () -> billing.handleAll(IntStream.range(100, 200).boxed().toList(), billed::addAll));
        billing.handleAll(List.of(200, 7, -1, 201), billed::addAll);

        assertThat(sent).isEqualTo(Map.of("Questions", 4L, "Com_set_option", 2L, "Com_insert", 1L, "Com_update", 1L));
        assertThat(billed).hasSize(203).doesNotHaveDuplicates().endsWith(200, -1, 201);
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "useAffectedRows=false",
                "useAffectedRows=true&useServerPrepStmts=true",
                "compensateOnDuplicateKeyUpdateCounts=true"
            })
    void joinedRunAddsFourStatements(String settings) throws Exception {
        DataSource one = database.pool(config -> {
            config.setJdbcUrl(database.url(settings));
            config.setMaximumPoolSize(1);
        });
        JdbcIdempotencyStore store = migrated(one);

        Map<String, Long> sent = SessionCounts.during(one, () -> {
            try (Connection tx = one.getConnection()) {
                tx.setAutoCommit(false);
                run(guard.using(store.joining(tx)), "k1", "first");
                tx.commit();
            }
        });

        // The caller's own are the commit and the two changes of auto-commit.
        assertThat(sent).containsEntry("Questions", 3L + 4).containsEntry("Com_commit", 1L);
        assertThat(run(guard, "k1", "second").value()).isEqualTo("first");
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
