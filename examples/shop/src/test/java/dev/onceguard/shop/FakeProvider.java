package dev.onceguard.shop;

import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.springframework.context.annotation.Primary;

/** Like the real provider, it charges once for each key. */
@Primary
class FakeProvider implements Provider {

    final Map<String, Long> charges = new ConcurrentHashMap<>();

    @Override
    public String charge(String idempotencyKey, long cents) {
        charges.putIfAbsent(idempotencyKey, cents);
        return "charge-" + idempotencyKey;
    }
}
