package dev.onceguard.shop;

import dev.onceguard.spring.Idempotent;
import java.security.Principal;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RequestBody;
import org.springframework.web.bind.annotation.RestController;

@RestController
class OrderController {

    record NewOrder(String item, long cents) {}

    private final Payments payments;
    private final Orders orders;

    OrderController(Payments payments, Orders orders) {
        this.payments = payments;
        this.orders = orders;
    }

    @PostMapping("/orders")
    @Idempotent
    Order place(@RequestBody NewOrder order, Principal customer) {
        String charge = payments.charge(order.cents());
        return orders.save(customer.getName(), order.item(), order.cents(), charge);
    }
}
