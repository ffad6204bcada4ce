package dev.onceguard.shop;

import static org.assertj.core.api.Assertions.assertThat;

import dev.onceguard.testservers.ChildJvm;
import dev.onceguard.testservers.Database;
import dev.onceguard.testservers.TestDatabase;
import dev.onceguard.testservers.Threads;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.jdbc.core.JdbcTemplate;

/** A shop is killed with one request at each point of an order, and another shop gets the retries. */
class KillTest {

    @Test
    void eachLeavesOneChargeAndOneOrderAndGetsItsFirstAnswer() throws Exception {
        try (TestDatabase database = Database.MYSQL_9.create();
                ConfigurableApplicationContext survivor =
                        Stops.start(database.url(), "--onceguard.wait-for-result=30s")) {
            database.execute(Stops.BOOKS);
            try (ChildJvm doomed = ChildJvm.start(Stops.class, database.url())) {
                Customer customer =
                        new Customer(Integer.parseInt(doomed.awaitLine("port ").substring(5)), "demo");
                for (Stops.Point point : Stops.Point.values()) {
                    var unused = Threads.start(() -> customer.order(point.name(), orderFor(point)));
                    doomed.awaitLine("stopped at " + point);
                }
                doomed.kill();
            }
            JdbcTemplate jdbc = survivor.getBean(JdbcTemplate.class);
            assertThat(jdbc.queryForList("SELECT item FROM orders", String.class))
                    .containsExactlyInAnyOrder("ORDER_COMMITTED", "ANSWER_STORED");

            for (Stops.Point point : Stops.Point.values()) {
                String answer = new Customer(Stops.portOf(survivor), "demo")
                        .order(point.name(), orderFor(point))
                        .body();

                List<String> keys = jdbc.queryForList(
                        "SELECT idempotency_key FROM requests_to_provider WHERE point = ?", String.class, point.name());
                String id = jdbc.queryForObject("SELECT id FROM orders WHERE item = ?", String.class, point.name());
                // Only a kill between the charge and its record asks the provider again, with the same key.
                assertThat(keys)
                        .as("%s", point)
                        .hasSize(point == Stops.Point.CHARGED ? 2 : 1)
                        .containsOnly(keys.get(0));
                assertThat(answer).as("%s", point).contains(id, "charge-" + keys.get(0));
            }
        }
    }

    private static String orderFor(Stops.Point point) {
        return "{\"item\":\"" + point + "\",\"cents\":450}";
    }
}
