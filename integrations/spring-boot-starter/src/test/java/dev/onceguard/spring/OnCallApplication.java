package dev.onceguard.spring;

import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicBoolean;
import org.springframework.http.ResponseEntity;
import org.springframework.kafka.annotation.KafkaListener;
import org.springframework.web.bind.annotation.PathVariable;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RequestBody;
import org.springframework.web.bind.annotation.RestController;

/** Operations of every kind, which get stuck while {@link #BROKEN} is set: a payment after its charge, and before its order. */
final class OnCallApplication {

    static final AtomicBoolean BROKEN = new AtomicBoolean();
    static final List<String> CHARGES = new CopyOnWriteArrayList<>();
    static final List<Class<?>> BEANS = List.of(Orders.class, Payments.class, Billing.class);

    record Order(long id, int cents) {}

    sealed interface Verdict {}

    record Paid(String reference) implements Verdict {}

    record Declined(String reference) implements Verdict {}

    private OnCallApplication() {}

    private static <T> T unlessBroken(T value) {
        if (BROKEN.get()) {
            throw new IllegalStateException("The database is down");
        }
        return value;
    }

    static class Payments {
        @RecoveryPoint
        String charge(int cents) {
            CHARGES.add(CurrentReservation.get().orElseThrow().downstreamKey("charge"));
            return "card-4242-charged";
        }
    }

    @RestController
    static class Orders {
        private final Payments payments;

        Orders(Payments payments) {
            this.payments = payments;
        }

        @PostMapping("/orders")
        @Idempotent
        Order place(@RequestBody Order order) {
            payments.charge(order.cents());
            return unlessBroken(order);
        }

        @PostMapping("/orders/{key}")
        @Idempotent(key = "#key")
        Order byArgument(@PathVariable String key) {
            return unlessBroken(new Order(1, 1));
        }
    }

    static class Billing {
        @Idempotent(key = "#key", scope = "#caller", fingerprint = "null")
        Order bill(Object caller, String key) {
            return unlessBroken(new Order(1, 987654321));
        }

        @Idempotent(key = "#key", scope = "'ann'")
        int count(String key) {
            return unlessBroken(1);
        }

        @Idempotent(key = "#key", scope = "'ann'")
        CompletableFuture<Verdict> judge(String key) {
            return unlessBroken(CompletableFuture.completedFuture(new Paid("first")));
        }

        @Idempotent(key = "#key", scope = "'ann'")
        ResponseEntity<Order> fetch(String key) {
            return unlessBroken(ResponseEntity.ok(new Order(1, 1)));
        }

        @KafkaListener(topics = "paid", groupId = "billing", autoStartup = "false")
        @Idempotent(key = "#key")
        void on(String key) {
            unlessBroken(key);
        }
    }
}
