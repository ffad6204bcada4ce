package dev.onceguard.shop;

import dev.onceguard.spring.Idempotent;
import java.security.Principal;
import java.util.UUID;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.transaction.annotation.Transactional;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RequestBody;
import org.springframework.web.bind.annotation.RestController;

@RestController
class OrderController {

    record NewOrder(String item, long cents) {}

    record Order(String id, String item, long cents) {}

    private final JdbcTemplate jdbc;

    OrderController(JdbcTemplate jdbc) {
        this.jdbc = jdbc;
    }

    @PostMapping("/orders")
    @Transactional
    @Idempotent
    Order place(@RequestBody NewOrder order, Principal customer) {
        String id = UUID.randomUUID().toString();
        jdbc.update("INSERT INTO orders VALUES (?, ?, ?, ?, 0)", id, customer.getName(), order.item(), order.cents());
        return new Order(id, order.item(), order.cents());
    }
}
