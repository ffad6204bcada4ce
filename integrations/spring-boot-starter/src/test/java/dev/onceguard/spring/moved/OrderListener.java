package dev.onceguard.spring.moved;

import dev.onceguard.spring.Idempotent;
import org.springframework.kafka.annotation.KafkaListener;

/** The listener of {@code ServicesTest}, in another package. */
public class OrderListener {

    @KafkaListener(topics = "orders")
    @Idempotent(key = "#id")
    public String on(String id) {
        return "moved";
    }
}
