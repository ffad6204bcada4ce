package dev.onceguard.systemtests;

import static org.assertj.core.api.Assertions.assertThat;

import dev.onceguard.IdempotencyGuard;
import dev.onceguard.jdbc.JdbcIdempotencyStore;
import dev.onceguard.message.Disposition;
import dev.onceguard.message.MessageDeduplicator;
import dev.onceguard.testservers.ChildJvm;
import dev.onceguard.testservers.Database;
import dev.onceguard.testservers.TestDatabase;
import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.stream.IntStream;
import org.jdbi.v3.core.Jdbi;
import org.jdbi.v3.core.statement.PreparedBatch;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class OverlappingBatchesTest {

    private static final int ROUNDS = 6;

    /** More than one statement holds, so the order between statements counts too. */
    private static final int BATCH = 700;

    private static final int SHIFT = 100;

    @ParameterizedTest
    @EnumSource(names = {"MYSQL_9", "POSTGRES"})
    void twoJvmsWithBatchesInOppositeOrdersBothFinish(Database server) throws Exception {
        try (TestDatabase database = server.create()) {
            database.execute("CREATE TABLE bills (id VARCHAR(40) NOT NULL)");
            try (ChildJvm up = ChildJvm.start(Consumer.class, database.url(), "up");
                    ChildJvm down = ChildJvm.start(Consumer.class, database.url(), "down")) {
                for (int round = 0; round < ROUNDS; round++) {
                    up.awaitLine("ready");
                    down.awaitLine("ready");
                    up.send("round " + round);
                    down.send("round " + round);
                    assertThat(List.of(up.awaitLine("deferred"), down.awaitLine("deferred")))
                            .containsOnly("deferred 0");
                }
            }

            assertThat(database.queryLong("SELECT COUNT(*) FROM bills"))
                    .isEqualTo(database.queryLong("SELECT COUNT(DISTINCT id) FROM bills"))
                    .isEqualTo(ROUNDS * (BATCH + SHIFT));
        }
    }

    /** Never retries a transaction, so a deadlock ends it. */
    static final class Consumer {

        public static void main(String[] args) throws Exception {
            Jdbi jdbi = Jdbi.create(args[0]);
            JdbcIdempotencyStore store = JdbcIdempotencyStore.create(jdbi);
            store.migrate();
            MessageDeduplicator<String> billing = MessageDeduplicator.<String>builder(
                            IdempotencyGuard.of(store), "billing")
                    .id(id -> id)
                    .build();
            BufferedReader in = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
            while (true) {
                System.out.println("ready");
                String round = in.readLine();
                List<String> ids = IntStream.range(0, BATCH)
                        .mapToObj(i -> round + "/" + (args[1].equals("up") ? i : BATCH + SHIFT - 1 - i))
                        .toList();
                List<Disposition> dispositions =
                        jdbi.inTransaction(handle -> billing.using(store.joining(handle.getConnection()))
                                .handleAll(ids, fresh -> {
                                    PreparedBatch insert = handle.prepareBatch("INSERT INTO bills VALUES (?)");
                                    fresh.forEach(insert::add);
                                    insert.execute();
                                }));
                System.out.println("deferred "
                        + dispositions.stream()
                                .filter(Disposition.RETRY_LATER::equals)
                                .count());
            }
        }
    }
}
