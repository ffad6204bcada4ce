package dev.onceguard.shop;

import dev.onceguard.spring.Outbox;
import dev.onceguard.spring.RecoveryPoint;
import java.util.UUID;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.stereotype.Service;
import org.springframework.transaction.annotation.Transactional;

@Service
class Orders {

    private final JdbcTemplate jdbc;
    private final Outbox outbox;

    Orders(JdbcTemplate jdbc, Outbox outbox) {
        this.jdbc = jdbc;
        this.outbox = outbox;
    }

    @Transactional
    @RecoveryPoint
    Order save(String customer, String item, long cents, String charge) {
        String id = UUID.randomUUID().toString();
        jdbc.update("INSERT INTO orders VALUES (?, ?, ?, ?, ?, 0)", id, customer, item, cents, charge);
        Order order = new Order(id, item, cents, charge);
        outbox.add("receipt", order);
        return order;
    }
}
