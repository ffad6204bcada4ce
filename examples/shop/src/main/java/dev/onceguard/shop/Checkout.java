package dev.onceguard.shop;

import dev.onceguard.spring.Idempotent;
import org.springframework.stereotype.Service;

/** An order that another shop finishes if this one dies, whether or not its customer tries again. */
@Service
class Checkout {

    private final Payments payments;
    private final Orders orders;

    Checkout(Payments payments, Orders orders) {
        this.payments = payments;
        this.orders = orders;
    }

    @Idempotent(key = "#key", scope = "#customer", resumable = true)
    Order place(String customer, String key, String item, long cents) {
        String charge = payments.charge(cents);
        return orders.save(customer, item, cents, charge);
    }
}
