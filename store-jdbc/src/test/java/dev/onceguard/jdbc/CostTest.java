package dev.onceguard.jdbc;

import static dev.onceguard.jdbc.Fixture.migrated;
import static dev.onceguard.jdbc.Fixture.run;
import static org.assertj.core.api.Assertions.assertThat;

import dev.onceguard.IdempotencyGuard;
import java.util.Map;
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
}
