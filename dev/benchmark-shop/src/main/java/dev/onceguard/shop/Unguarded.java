package dev.onceguard.shop;

import dev.onceguard.IdempotencyKey;
import dev.onceguard.shop.OrderController.NewOrder;
import dev.onceguard.spring.Outbox;
import java.security.Principal;
import java.util.UUID;
import org.springframework.context.annotation.Profile;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.stereotype.Service;
import org.springframework.transaction.annotation.Transactional;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RequestBody;
import org.springframework.web.bind.annotation.RequestHeader;
import org.springframework.web.bind.annotation.RestController;

/** The shop's {@code POST /orders} without Onceguard's annotations. It makes the same writes, in the same transaction. */
final class Unguarded {

    static final String PROFILE = "unguarded";

    private Unguarded() {}

    @RestController
    @Profile(PROFILE)
    static class OrderController {

        private final Provider provider;
        private final Orders orders;

        OrderController(Provider provider, Orders orders) {
            this.provider = provider;
            this.orders = orders;
        }

        @PostMapping("/orders")
        Order place(@RequestBody NewOrder order, @RequestHeader(IdempotencyKey.HEADER) String key, Principal customer) {
            String charge = provider.charge(key, order.cents());
            return orders.save(customer.getName(), order.item(), order.cents(), charge);
        }
    }

    @Service
    @Profile(PROFILE)
    static class Orders {

        private final JdbcTemplate jdbc;
        private final Outbox outbox;

        Orders(JdbcTemplate jdbc, Outbox outbox) {
            this.jdbc = jdbc;
            this.outbox = outbox;
        }

        @Transactional
        Order save(String customer, String item, long cents, String charge) {
            String id = UUID.randomUUID().toString();
            jdbc.update("INSERT INTO orders VALUES (?, ?, ?, ?, ?, 0)", id, customer, item, cents, charge);
            Order order = new Order(id, item, cents, charge);
            outbox.add("receipt", order);
            return order;
        }
    }
}
