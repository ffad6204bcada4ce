package dev.onceguard.jdbc;

import static dev.onceguard.jdbc.Fixture.begin;
import static dev.onceguard.jdbc.Fixture.run;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.params.provider.EnumSource.Mode.MATCH_ANY;

import dev.onceguard.IdempotencyGuard;
import dev.onceguard.IdempotencyKey;
import dev.onceguard.Outcome;
import dev.onceguard.PayloadFingerprint;
import dev.onceguard.Reservation;
import dev.onceguard.ResultCodec;
import dev.onceguard.testservers.Database;
import dev.onceguard.testservers.Threads;
import java.sql.Connection;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import javax.sql.DataSource;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.EnumSource;

@ParameterizedClass
@EnumSource(value = Database.class, mode = MATCH_ANY, names = "MYSQL_9|POSTGRES")
class OpenTransactionTest extends OrdersTest {

    private static final int DUPLICATES = 8;

    @Test
    void openTransactionDelaysNoOtherKeyAndNoRenewalHoweverManyDuplicatesWait() throws Exception {
        IdempotencyGuard node = IdempotencyGuard.builder(JdbcIdempotencyStore.create(pool(3)))
                .lease(Duration.ofSeconds(3))
                .build();
        List<Future<Outcome>> duplicates = new ArrayList<>();
        try (Reservation locked = ((Outcome.Started) begin(node, "locked")).reservation();
                Reservation renewed = ((Outcome.Started) begin(node, "renewed")).reservation();
                Connection tx = transaction()) {
            order(tx, "held", "first");
            lock(tx, "locked");
            for (int i = 0; i < DUPLICATES; i++) {
                duplicates.add(Threads.start(() -> begin(node, "held")));
            }

            long end = System.nanoTime() + TimeUnit.SECONDS.toNanos(5);
            for (int i = 0; System.nanoTime() - end < 0; i++) {
                String key = "other" + i;
                assertThat(Threads.start(() -> run(node, key, key).recorded()))
                        .succeedsWithin(Duration.ofSeconds(4))
                        .isEqualTo(true);
                assertThat(begin(guard, "renewed")).isInstanceOf(Outcome.InProgress.class);
                Thread.sleep(100);
            }
            tx.commit();

            assertThat(node.complete(renewed, ResultCodec.string(), "done")).isTrue();
            assertThat(node.complete(locked, ResultCodec.string(), "done")).isTrue();
        }
        for (Future<Outcome> duplicate : duplicates) {
            assertThat(duplicate.get()).isInstanceOfAny(Outcome.Replay.class, Outcome.InProgress.class);
        }
    }

    @Test
    void aBatchThatGaveUpLeavesNothingWaitingOnTheServer() throws Exception {
        Map<IdempotencyKey, PayloadFingerprint> batch =
                Map.of(IdempotencyKey.of("held"), Fixture.PAYLOAD, IdempotencyKey.of("other"), Fixture.PAYLOAD);
        try (Connection tx = transaction()) {
            order(tx, "held", "undone");
            assertThat(guard.beginAll(Fixture.SCOPE, batch).values()).hasOnlyElementsOfType(Outcome.InProgress.class);
            tx.rollback();
        }

        assertThat(guard.beginAll(Fixture.SCOPE, batch).values()).hasOnlyElementsOfType(Outcome.Started.class);
    }

    @Test
    void duplicatesGiveUpTogetherAndNotOneTimeoutAfterAnother() throws Exception {
        DataSource impatient = database.pool(config -> config.setConnectionInitSql(
                isInnoDb() ? "SET innodb_lock_wait_timeout = 1" : "SET lock_timeout = 1000"));
        IdempotencyGuard node = IdempotencyGuard.of(JdbcIdempotencyStore.create(impatient));
        try (Connection tx = transaction()) {
            order(tx, "held", "first");

            // In turn, these would outlast the test's timeout.
            assertThat(Threads.race(40, thread -> begin(node, "held"))).hasOnlyElementsOfType(Outcome.InProgress.class);
        }
    }
}
