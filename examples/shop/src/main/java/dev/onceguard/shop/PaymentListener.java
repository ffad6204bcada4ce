package dev.onceguard.shop;

import dev.onceguard.spring.Idempotent;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.kafka.annotation.KafkaListener;
import org.springframework.kafka.support.KafkaHeaders;
import org.springframework.messaging.handler.annotation.Header;
import org.springframework.messaging.handler.annotation.Payload;
import org.springframework.stereotype.Component;
import org.springframework.transaction.annotation.Transactional;

/** Each record's key is a payment's id, and its value the order that was paid. */
@Component
class PaymentListener {

    private final JdbcTemplate jdbc;

    PaymentListener(JdbcTemplate jdbc) {
        this.jdbc = jdbc;
    }

    @KafkaListener(topics = "payments")
    @Transactional
    @Idempotent(key = "#paymentId")
    void paid(@Header(KafkaHeaders.RECEIVED_KEY) String paymentId, @Payload String orderId) {
        jdbc.update("UPDATE orders SET payments = payments + 1 WHERE id = ?", orderId);
    }
}
