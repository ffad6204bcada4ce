package dev.onceguard.jdbc;

import static dev.onceguard.jdbc.Fixture.run;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.fail;

import dev.onceguard.IdempotencyGuard;
import dev.onceguard.Reservation;
import dev.onceguard.ResultCodec;
import dev.onceguard.Run;
import dev.onceguard.jdbc.internal.Sql;
import dev.onceguard.message.Disposition;
import dev.onceguard.message.MessageDeduplicator;
import dev.onceguard.store.Claim;
import dev.onceguard.store.Ownership;
import dev.onceguard.store.RecordId;
import dev.onceguard.testservers.Threads;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import javax.sql.DataSource;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.EnumSource;

@ParameterizedClass
@EnumSource(names = "MYSQL_9")
class LoadTest extends OwnersTest {

    @Test
    void burstNeitherFloodsThePoolNorIsRefused() throws Exception {
        SlowSource slow = new SlowSource(pool);
        AtomicInteger mostWaiting = new AtomicInteger();
        slow.beforeWrite = () -> {
            // As long as a huge statement takes, so that each passes for a stall.
            Thread.sleep(250);
            return mostWaiting.accumulateAndGet(pool.getHikariPoolMXBean().getThreadsAwaitingConnection(), Math::max);
        };
        IdempotencyGuard node =
                IdempotencyGuard.of(slow.store().mergeCalls(true).build());

        List<Run<String>> runs = Threads.race(1_500, i -> run(node, "k" + i, "first"));

        assertThat(runs).allMatch(Run::recorded);
        assertThat(mostWaiting).hasValueLessThan(100);
    }

    @Test
    void batchThatMeetsAReadOnlyServerIsRecordedBeforeItsLeasesEnd() throws Exception {
        int size = Integer.getInteger("batch", 3_000);
        List<Integer> messages = IntStream.range(0, size).boxed().toList();
        IdempotencyGuard owner =
                IdempotencyGuard.builder(store).lease(leaseOfAtLeast(6)).build();
        try {
            consumer(owner).handleAll(messages, fresh -> database.execute("SET GLOBAL super_read_only = ON"));
            Thread.sleep(2_000);
        } finally {
            database.execute("SET GLOBAL read_only = OFF");
        }

        await(() -> !consumer(guard)
                .handleAll(messages, again -> fail(again.size() + " were handled twice"))
                .contains(Disposition.RETRY_LATER));
    }

    private static MessageDeduplicator<Integer> consumer(IdempotencyGuard guard) {
        return MessageDeduplicator.<Integer>builder(guard, "billing")
                .id(String::valueOf)
                .build();
    }

    @Test
    void bytesSentGrowInStepWithTheSteps() throws Exception {
        DataSource one = pool(1);
        IdempotencyGuard owner = IdempotencyGuard.of(JdbcIdempotencyStore.create(one));
        String kilobyte = "x".repeat(1_000);
        List<Long> sent = new ArrayList<>();
        for (int steps : List.of(30, 300)) {
            long before = bytesReceived(one);
            try (Reservation reservation = reserve(owner, "k" + steps)) {
                IntStream.range(0, steps)
                        .forEach(i -> reservation.step("s" + i, ResultCodec.string(), key -> kilobyte));
            }
            sent.add(bytesReceived(one) - before);
        }

        assertThat(sent.get(1)).isLessThan(sent.get(0) * 11);
        assertThat(guarded(guard, "k300", r -> r.step("s299", ResultCodec.string(), key -> "again"))
                        .value())
                .isEqualTo(kilobyte);
    }

    @Test
    void firstStepThatArrivesLateTakesNoLaterOneBack() {
        Ownership owner = Ownership.of(RecordId.of(new byte[32]), 1, LEASE, LEASE);
        store.claim(Claim.of(owner, new byte[1], new byte[1], new byte[32]));
        byte[] steps = {7, 7, 7, 7};
        store.extendSteps(owner, steps, 0);

        assertThat(store.extendSteps(owner, Arrays.copyOf(steps, 2), 0)).isTrue();

        assertThat(store.find(owner.id()).orElseThrow().result()).isEqualTo(steps);
    }

    private static long bytesReceived(DataSource one) throws SQLException {
        try (Connection connection = one.getConnection()) {
            return Sql.of("SHOW SESSION STATUS LIKE 'Bytes_received'")
                    .query(connection, row -> row.getLong(2))
                    .get(0);
        }
    }
}
