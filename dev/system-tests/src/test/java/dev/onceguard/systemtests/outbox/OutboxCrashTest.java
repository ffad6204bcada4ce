package dev.onceguard.systemtests.outbox;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.onceguard.IdempotencyGuard;
import dev.onceguard.IdempotencyKey;
import dev.onceguard.ResultCodec;
import dev.onceguard.jdbc.JdbcIdempotencyStore;
import dev.onceguard.systemtests.outbox.ShopNode.Point;
import dev.onceguard.systemtests.outbox.ShopNode.Role;
import dev.onceguard.testservers.ChildJvm;
import dev.onceguard.testservers.Database;
import dev.onceguard.testservers.SkewedClock;
import dev.onceguard.testservers.TestDatabase;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class OutboxCrashTest {

    @ParameterizedTest
    @EnumSource(names = {"MYSQL_8_4", "POSTGRES"})
    void aKillAtAnyPointLeavesOneChargeOneOrderAndOneReceiptWithNoRetry(Database kind, @TempDir Path folder)
            throws Exception {
        List<String> orders = Stream.concat(
                        Stream.of(ShopNode.TWICE), Stream.of(Point.values()).map(Point::name))
                .toList();
        // On its own clock, it would find nothing due for two days.
        SkewedClock clock = new SkewedClock(folder.resolve("clock"));
        clock.set(Duration.ofDays(-2));
        Map<String, String> elsewhere = new HashMap<>(clock.environment());
        elsewhere.put("TZ", "Pacific/Kiritimati");
        try (TestDatabase database = kind.create();
                ChildJvm victim = ChildJvm.start(ShopNode.class, database.url(), Role.VICTIM.name());
                ChildJvm second = ChildJvm.start(ShopNode.class, database.url(), Role.SECOND_VICTIM.name());
                ChildJvm survivor = ChildJvm.start(elsewhere, ShopNode.class, database.url(), Role.SURVIVOR.name())) {
            for (String table : List.of("charges", "orders", "receipts")) {
                database.execute("CREATE TABLE " + table + " (item VARCHAR(40), sent_key VARCHAR(40))");
            }
            Stream.of(victim, second, survivor).forEach(node -> node.awaitLine("ready"));
            victim.send("start");
            orders.forEach(order -> victim.awaitLine("stopped " + order + "."));
            victim.kill();

            long killed = System.nanoTime();
            second.send("start");
            second.awaitLine("stopped " + ShopNode.TWICE);
            awaitEntries(database, 1);
            Duration first = Duration.ofNanos(System.nanoTime() - killed);
            second.kill();

            killed = System.nanoTime();
            survivor.send("start");
            awaitEntries(database, 0);
            System.out.printf(
                    "%s, lease %s: all done %s after the kill, and %s after that of the resuming node%n",
                    kind, ShopNode.LEASE, first, Duration.ofNanos(System.nanoTime() - killed));

            IdempotencyGuard guard = IdempotencyGuard.of(JdbcIdempotencyStore.create(database.pool()));
            for (String order : orders) {
                assertThat(List.of(
                                count(database, "DISTINCT sent_key", "charges", order),
                                count(database, "*", "orders", order),
                                count(database, "DISTINCT sent_key", "receipts", order)))
                        .as(order)
                        .containsOnly(1L);
                assertThat(guard.find(ShopNode.SCOPE, IdempotencyKey.of(order))
                                .orElseThrow()
                                .decodeResult(ResultCodec.string()))
                        .isEqualTo("placed");
            }
            assertThat(count(database, "*", "charges", Point.STEP_STORED.name()))
                    .isOne();
            assertThat(count(database, "*", "charges", ShopNode.TWICE)).isGreaterThanOrEqualTo(3);
            assertThat(count(database, "*", "receipts", Point.AFTER_THE_RECEIPT.name()))
                    .isGreaterThanOrEqualTo(2);
            assertThat(count(database, "*", "receipts", ShopNode.ROLLED_BACK)).isZero();
        }
    }

    private static void awaitEntries(TestDatabase database, long count) {
        await().atMost(Duration.ofMinutes(1))
                .until(() -> database.queryLong("SELECT COUNT(*) FROM onceguard_outbox") == count);
    }

    private static long count(TestDatabase database, String what, String table, String order) {
        return database.queryLong("SELECT COUNT(" + what + ") FROM " + table + " WHERE item = '" + order + "'");
    }
}
