package dev.onceguard.shop;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.onceguard.testservers.ChildJvm;
import dev.onceguard.testservers.Database;
import dev.onceguard.testservers.TestDatabase;
import dev.onceguard.testservers.Threads;
import java.time.Duration;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.jdbc.core.JdbcTemplate;

/**
 * A shop is killed with requests at each point of an order, and another goes on. The customers of /orders try again, and those of
 * /checkouts never do.
 */
@Timeout(120)
class KillTest {

    /** Its item is its key, and its price tells it in the provider's books. */
    private record Purchase(String path, Stops.Point point) {

        String item() {
            return path + "/" + point;
        }

        String cents() {
            return String.valueOf(Integer.toUnsignedLong(item().hashCode()));
        }

        String send(int port) throws Exception {
            return new Customer(port, "demo")
                    .post(path, item(), "{\"item\":\"" + item() + "\",\"cents\":" + cents() + "}")
                    .body();
        }
    }

    private final List<Purchase> retried = atEachPoint("/orders");
    private final List<Purchase> abandoned = atEachPoint("/checkouts");
    private JdbcTemplate jdbc;

    @ParameterizedTest
    @EnumSource(names = {"MYSQL_9", "POSTGRES"})
    void eachLeavesOneChargeOneOrderAndOneReceipt(Database kind) throws Exception {
        try (TestDatabase database = kind.create();
                ConfigurableApplicationContext survivor = Stops.start(database.url())) {
            jdbc = survivor.getBean(JdbcTemplate.class);
            database.execute(Stops.BOOKS);
            killAtEachPoint(database);
            assertThat(jdbc.queryForList("SELECT item FROM orders", String.class))
                    .hasSize(8)
                    .allMatch(item -> item.matches(".*/(ORDER_COMMITTED|ANSWER_STORED|RECEIPT_.*)"));

            survivor.start();
            awaitEmptyOutbox(database);
            abandoned.forEach(this::assertDoneOnce);
            // The kill rolled back the orders at ORDER_INSERTED, and their receipts with them.
            assertThat(jdbc.queryForList(
                            "SELECT DISTINCT subject FROM requests WHERE service = 'mailer'", String.class))
                    .hasSize(abandoned.size() + 4)
                    .containsExactlyInAnyOrderElementsOf(jdbc.queryForList("SELECT id FROM orders", String.class));

            for (Purchase purchase : all()) {
                String answer = purchase.send(Stops.portOf(survivor));
                assertThat(answer)
                        .contains(
                                idOf(purchase),
                                "charge-" + keysAt("provider", purchase.cents()).get(0));
            }
            awaitEmptyOutbox(database);
            all().forEach(this::assertDoneOnce);
        }
    }

    private void killAtEachPoint(TestDatabase database) throws Exception {
        try (ChildJvm doomed = ChildJvm.start(Stops.class, database.url())) {
            int port = Integer.parseInt(doomed.awaitLine("port ").substring(5));
            for (Purchase purchase : all()) {
                var unused = Threads.start(() -> purchase.send(port));
                doomed.awaitLine("stopped at " + purchase.item());
            }
            doomed.kill();
        }
    }

    private void assertDoneOnce(Purchase purchase) {
        List<String> charges = keysAt("provider", purchase.cents());
        List<String> receipts = keysAt("mailer", idOf(purchase));
        // Only a kill between the charge and its record asks the provider again, with the same key.
        assertThat(charges)
                .as(purchase.item())
                .hasSize(purchase.point() == Stops.Point.CHARGED ? 2 : 1)
                .containsOnly(charges.get(0));
        assertThat(receipts)
                .as(purchase.item())
                .hasSizeGreaterThanOrEqualTo(purchase.point() == Stops.Point.RECEIPT_SENT ? 2 : 1)
                .containsOnly(receipts.get(0));
    }

    /** Throws unless there is exactly one order. */
    private String idOf(Purchase purchase) {
        return jdbc.queryForObject("SELECT id FROM orders WHERE item = ?", String.class, purchase.item());
    }

    private List<String> keysAt(String service, String subject) {
        return jdbc.queryForList(
                "SELECT idempotency_key FROM requests WHERE service = ? AND subject = ?",
                String.class,
                service,
                subject);
    }

    private static void awaitEmptyOutbox(TestDatabase database) {
        await().atMost(Duration.ofSeconds(30))
                .until(() -> database.queryLong("SELECT COUNT(*) FROM onceguard_outbox") == 0);
    }

    private List<Purchase> all() {
        return Stream.concat(retried.stream(), abandoned.stream()).toList();
    }

    private static List<Purchase> atEachPoint(String path) {
        return Stream.of(Stops.Point.values())
                .map(point -> new Purchase(path, point))
                .toList();
    }
}
