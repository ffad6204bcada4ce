package dev.onceguard.spring;

import dev.onceguard.Reservation;
import dev.onceguard.ResultCodec;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.math.BigDecimal;
import java.net.URI;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.LocalDate;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.springframework.http.ResponseEntity;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.kafka.annotation.KafkaListener;
import org.springframework.messaging.handler.annotation.Header;
import org.springframework.messaging.handler.annotation.Payload;
import org.springframework.transaction.annotation.Transactional;
import org.springframework.transaction.support.TransactionSynchronization;
import org.springframework.transaction.support.TransactionSynchronizationManager;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RequestBody;
import org.springframework.web.bind.annotation.RequestHeader;
import org.springframework.web.bind.annotation.RestController;

/**
 * The application that wrote {@code released-records.sql}: {@link #main} ran on the first release's starter, once on each Boot.
 * Its names, signatures and calls are part of those records, and never change.
 */
final class ReleasedApplication {

    static final int FIRST_AMOUNT = 450;
    static final List<String> RUNS = new CopyOnWriteArrayList<>();

    /** Null unless the fixture is being written. */
    private static Path fixture;

    private ReleasedApplication() {}

    record Order(String id, int cents, BigDecimal rate, LocalDate due, Set<String> tags, Map<String, Long> stock) {}

    record Receipt(String id, int cents, LocalDate due) {}

    interface Call {
        Object with(App app, int cents) throws Exception;
    }

    public static void main(String[] args) throws Exception {
        fixture = Path.of(args[0]);
        try (App app = start()) {
            for (Map.Entry<String, Call> call : calls().entrySet()) {
                try {
                    call.getValue().with(app, FIRST_AMOUNT);
                } catch (ArithmeticException afterItsStep) {
                    // Its record has failed.
                }
            }
        }
    }

    static App start() {
        return new App(false, List.of(Payments.class, Listener.class, Orders.class));
    }

    static Map<String, Call> calls() {
        Map<String, Call> calls = new LinkedHashMap<>();
        calls.put("value", (app, cents) -> app.bean(Payments.class).value(order(cents)));
        calls.put("list", (app, cents) -> app.bean(Payments.class).list("o1", List.of(order(cents))));
        calls.put("null", (app, cents) -> app.bean(Payments.class).nothing("o1", cents, null));
        calls.put("void", (app, cents) -> {
            app.bean(Payments.class).none("o1", cents);
            return null;
        });
        calls.put(
                "future",
                (app, cents) -> app.bean(Payments.class).later(order(cents)).join());
        calls.put("expression", (app, cents) -> app.bean(Payments.class).chosen(order(cents), System.nanoTime()));
        calls.put("failed", (app, cents) -> app.bean(Payments.class).charge(order(cents)));
        calls.put("listener", (app, cents) -> app.bean(Listener.class).on("m1", order(cents)));
        calls.put(
                "record",
                (app, cents) -> app.bean(Listener.class)
                        .onRecord(new ConsumerRecord<>("orders", 0, System.nanoTime(), "m1", "cents=" + cents)));
        calls.put("json", (app, cents) -> answer(post(app, "/json?channel=web", cents)));
        calls.put(
                "text",
                (app, cents) -> answer(App.request(app.port(), "/text", "ann", "k1", "{\"cents\": " + cents + "}")
                        .setHeader("Content-Type", "text/plain")));
        calls.put("header", (app, cents) -> answer(post(app, "/header", cents).header("X-Account", "main")));
        calls.put("failed request", (app, cents) -> answer(post(app, "/charge", cents)));
        calls.put("argument", (app, cents) -> answer(post(app, "/argument", cents)));
        calls.put("entity", (app, cents) -> answer(post(app, "/entity", cents).header("X-Account", "main")));
        // Last, since the table is copied between its commit and its response.
        calls.put("committed", (app, cents) -> answer(post(app, "/committed", cents)));
        return calls;
    }

    private static Order order(int cents) {
        return new Order(
                "o1",
                cents,
                new BigDecimal("1.50"),
                LocalDate.of(2025, 1, 31),
                new LinkedHashSet<>(List.of("tea", "gift")),
                Map.of("tea", 7L));
    }

    private static HttpRequest.Builder post(App app, String path, int cents) {
        String json =
                "{\"id\": \"o1\", \"due\": \"2025-01-31\", \"tags\": [\"tea\", \"gift\"], \"cents\": " + cents + "}";
        return App.request(app.port(), path, "ann", "k1", json);
    }

    private static String answer(HttpRequest.Builder request) throws Exception {
        HttpResponse<String> response = App.send(request);
        return response.statusCode()
                + response.headers().firstValue("Location").map(" "::concat).orElse("")
                + (App.replayed(response) ? " replayed " : " ")
                + response.body();
    }

    private static Receipt receipt(Order order) {
        RUNS.add(order.id());
        return new Receipt(order.id(), order.cents(), order.due());
    }

    /** The step's value is the downstream key that the first attempt had. */
    private static String chargeOnce() {
        Reservation reservation = CurrentReservation.get().orElseThrow();
        String first = reservation.step("charge", ResultCodec.string(), key -> {
            RUNS.add("charge");
            return key;
        });
        if (fixture != null) {
            throw new ArithmeticException();
        }
        return "attempt " + reservation.attempt() + ", same key " + first.equals(reservation.downstreamKey("charge"));
    }

    /** The times become 2025 and 2200, so that every lease is over and no record expires. */
    private static void writeFixture(JdbcTemplate jdbc) {
        List<String> rows = jdbc.queryForList("""
                SELECT CONCAT('(X''', RAWTOHEX(id), ''', X''', RAWTOHEX(scope), ''', X''', RAWTOHEX(idempotency_key), ''', X''',
                    RAWTOHEX(fingerprint), ''', ', state, ', ', token, ', ', attempt,
                    ', 1735689600000000, 1735689601000000, 7258118400000000, ',
                    COALESCE('X''' || RAWTOHEX(result) || '''', 'NULL'), ')')
                FROM onceguard_records ORDER BY started_at""", String.class);
        try {
            Files.writeString(fixture, "INSERT INTO onceguard_records VALUES\n" + String.join(",\n", rows) + ";\n");
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    static class Payments {
        @Idempotent(key = "#order.id", scope = "'ann'")
        Receipt value(Order order) {
            return receipt(order);
        }

        @Idempotent(key = "#id", scope = "'ann'")
        List<Receipt> list(String id, List<Order> orders) {
            return orders.stream().map(ReleasedApplication::receipt).toList();
        }

        @Idempotent(key = "#id", scope = "'ann'")
        Receipt nothing(String id, int cents, String note) {
            RUNS.add(id);
            return null;
        }

        @Idempotent(key = "#id", scope = "'ann'", name = "notify")
        void none(String id, long cents) {
            RUNS.add(id);
        }

        @Idempotent(key = "#order.id", scope = "'ann'")
        CompletableFuture<Receipt> later(Order order) {
            return CompletableFuture.completedFuture(receipt(order));
        }

        @Idempotent(key = "#order.id", scope = "'ann'", fingerprint = "{#order.cents, #order.tags}")
        Receipt chosen(Order order, long sentAt) {
            return receipt(order);
        }

        @Idempotent(key = "#order.id", scope = "'ann'")
        String charge(Order order) {
            return chargeOnce();
        }
    }

    static class Listener {
        @KafkaListener(id = "on", topics = "orders", autoStartup = "false")
        @Idempotent(key = "#id")
        Receipt on(@Header("id") String id, @Payload Order order) {
            return receipt(order);
        }

        @KafkaListener(id = "onRecord", topics = "orders", autoStartup = "false")
        @Idempotent(key = "#message.key()")
        String onRecord(ConsumerRecord<String, String> message) {
            RUNS.add(message.key());
            return message.value();
        }
    }

    @RestController
    static class Orders {
        private final JdbcTemplate jdbc;

        Orders(JdbcTemplate jdbc) {
            this.jdbc = jdbc;
        }

        @PostMapping("/json")
        @Idempotent
        ResponseEntity<Receipt> json(@RequestBody Order order) {
            return ResponseEntity.created(URI.create("/orders/o1")).body(receipt(order));
        }

        @PostMapping("/text")
        @Idempotent
        String text(@RequestBody String text) {
            RUNS.add(text);
            return "got " + text;
        }

        @PostMapping("/header")
        @Idempotent
        String header(@RequestBody Order order, @RequestHeader("X-Account") String account) {
            return receipt(order).cents() + " from " + account;
        }

        @PostMapping("/charge")
        @Idempotent
        String charge(@RequestBody Order order) {
            return chargeOnce();
        }

        @PostMapping("/argument")
        @Idempotent(key = "#order.id")
        Receipt argument(@RequestBody Order order) {
            return receipt(order);
        }

        @PostMapping("/entity")
        @Idempotent(key = "#order.id")
        ResponseEntity<Receipt> entity(@RequestBody Order order, @RequestHeader("X-Account") String account) {
            return ResponseEntity.created(URI.create("/orders/o1")).body(receipt(order));
        }

        @PostMapping("/committed")
        @Transactional
        @Idempotent
        Receipt committed(@RequestBody Order order) {
            if (fixture != null) {
                TransactionSynchronizationManager.registerSynchronization(new TransactionSynchronization() {
                    @Override
                    public void afterCommit() {
                        writeFixture(jdbc);
                    }
                });
            }
            return receipt(order);
        }
    }
}
