package dev.onceguard.shop;

import dev.onceguard.spring.EffectHandler;
import org.springframework.stereotype.Service;

@Service
class Receipts {

    private final Mailer mailer;

    Receipts(Mailer mailer) {
        this.mailer = mailer;
    }

    @EffectHandler("receipt")
    void send(Order order, String key) {
        mailer.sendReceipt(key, order);
    }
}
