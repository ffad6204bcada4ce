package dev.onceguard.shop;

import dev.onceguard.spring.CurrentReservation;
import dev.onceguard.spring.RecoveryPoint;
import org.springframework.stereotype.Service;

@Service
class Payments {

    private final Provider provider;

    Payments(Provider provider) {
        this.provider = provider;
    }

    @RecoveryPoint
    String charge(long cents) {
        String key = CurrentReservation.get().orElseThrow().downstreamKey("charge");
        return provider.charge(key, cents);
    }
}
