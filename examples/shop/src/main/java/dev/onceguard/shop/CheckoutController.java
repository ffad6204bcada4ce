package dev.onceguard.shop;

import dev.onceguard.IdempotencyKey;
import dev.onceguard.shop.OrderController.NewOrder;
import java.security.Principal;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RequestBody;
import org.springframework.web.bind.annotation.RequestHeader;
import org.springframework.web.bind.annotation.RestController;

@RestController
class CheckoutController {

    private final Checkout checkout;

    CheckoutController(Checkout checkout) {
        this.checkout = checkout;
    }

    @PostMapping("/checkouts")
    Order place(@RequestBody NewOrder order, @RequestHeader(IdempotencyKey.HEADER) String header, Principal customer) {
        String key = IdempotencyKey.fromHeader(header).value();
        return checkout.place(customer.getName(), key, order.item(), order.cents());
    }
}
