package dev.onceguard.spring;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.fasterxml.jackson.annotation.JsonIgnore;
import dev.onceguard.PayloadMismatchException;
import java.math.BigDecimal;
import java.time.Instant;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.kafka.annotation.KafkaListener;
import org.springframework.messaging.handler.annotation.Header;

/** Fingerprints and results beside those of the first release. */
class ReleasedValuesTest {

    /** The id, the fingerprint and the result that the released starter stored for each of {@link Desk#callAll}. */
    private static final String RECORDS = """
            e8e0971182e66b5fc44a8eb9a13e24ae966f651078b7ce56ce353c37715e636a de2c936001d96514cdc366aafdbf83e2968dfa2714635f779b19455797863c81 {"id":"old","amount":4.50,"at":"2026-01-02T03:04:05.123456789Z","tags":["a"]}
            d03aa0143ca3fe37476ba816077087756b9945525a19564d51f62d78412ec58e d76e05f405992d247abe54abf417940b448cb5a4ff0f7676535be5fc28302924 [{"id":"old","amount":4.50,"at":"2026-01-02T03:04:05.123456789Z","tags":["a"]}]
            175f11108ce0d907325f4dbc94335f420c355db48c4eb3f9289be56e73739485 41a4e1133848635b82c84dcfe2534f8eb4d7479945b58b916b6cb760713e2c12 {"amount":4.50}
            410f3542369543263f65937a2f06667f697bc839f6548dbf1a8459d9e2e5a886 de2c936001d96514cdc366aafdbf83e2968dfa2714635f779b19455797863c81 "handled null"
            """;

    @AutoClose
    private static App app;

    record Order(
            String id,
            BigDecimal amount,
            Instant at,
            Set<String> tags,
            @JsonIgnore String note) {
        static Order of(String id, String amount, String note) {
            return new Order(
                    id, new BigDecimal(amount), Instant.parse("2026-01-02T03:04:05.123456789Z"), Set.of("a"), note);
        }
    }

    static class Desk {
        static List<Object> callAll(Desk desk, Order order) {
            return List.of(
                    desk.place(order),
                    desk.byExpression(order),
                    desk.byKey(order),
                    desk.listen(new ConsumerRecord<>("orders", 0, 0, "ann", order), "acme"));
        }

        @Idempotent(key = "#order.id", scope = "'shared'")
        Order place(Order order) {
            return order;
        }

        @Idempotent(key = "#order.id", scope = "'shared'", fingerprint = "{#order.amount, #order.at}")
        List<Order> byExpression(Order order) {
            return List.of(order);
        }

        @Idempotent(key = "#order.id", scope = "'shared'", fingerprint = "null")
        Map<String, Object> byKey(Order order) {
            return Map.of("amount", order.amount());
        }

        @KafkaListener(topics = "orders", autoStartup = "false")
        @Idempotent(key = "#record.value.id")
        String listen(ConsumerRecord<String, Order> record, @Header String tenant) {
            return "handled " + record.value().note();
        }
    }

    @BeforeAll
    static void start() {
        app = new App(false, List.of(Desk.class));
    }

    @Test
    void itsRecordsMatchAndReplay() {
        Desk desk = app.bean(Desk.class);
        Order order = Order.of("old", "4.50", null);
        Desk.callAll(desk, Order.of("old", "1", "to be overwritten"));
        RECORDS.lines()
                .map(line -> line.split(" ", 3))
                .forEach(row -> assertThat(app.bean(JdbcTemplate.class)
                                .update(
                                        "UPDATE onceguard_records SET fingerprint = ?, result = ? WHERE id = ?",
                                        HexFormat.of().parseHex(row[1]),
                                        ("\1" + row[2]).getBytes(UTF_8),
                                        HexFormat.of().parseHex(row[0])))
                        .isOne());

        assertThat(Desk.callAll(desk, Order.of("old", "4.50", "a new run would show this")))
                .containsExactly(order, List.of(order), Map.of("amount", order.amount()), "handled null");
        assertThatThrownBy(() -> desk.place(Order.of("old", "9", null))).isInstanceOf(PayloadMismatchException.class);
    }
}
