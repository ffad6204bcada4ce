package dev.onceguard.checked;

import dev.onceguard.spring.Idempotent;
import java.io.UncheckedIOException;
import java.net.URI;
import java.security.Principal;
import java.util.concurrent.Callable;
import org.springframework.http.ResponseEntity;
import org.springframework.transaction.annotation.Transactional;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RestController;

/** Controllers, right and wrong. */
@RestController
class Counter {

    private final Ledger ledger;

    Counter(Ledger ledger) {
        this.ledger = ledger;
    }

    @PostMapping("/steps")
    @Idempotent
    ResponseEntity<String> steps(Principal user) {
        String charge = ledger.charge();
        return ResponseEntity.created(URI.create("/tickets/" + ledger.persistOnce(user.getName())))
                .body(charge);
    }

    @PostMapping("/joined")
    @Transactional
    @Idempotent
    long joined(Principal user) {
        return ledger.persist(user.getName());
    }

    @PostMapping("/later")
    @Idempotent
    Callable<String> later() {
        return ledger::charge;
    }

    @PostMapping("/later-fresh-key")
    @Idempotent
    Callable<String> laterWithFreshKey() {
        return ledger::chargeWithFreshKey;
    }

    @PostMapping("/fresh-key")
    @Idempotent
    String freshKey() {
        return ledger.chargeWithFreshKey();
    }

    @PostMapping("/no-recovery-point")
    @Idempotent
    String noRecoveryPoint(Principal user) {
        ledger.persist(user.getName());
        return ledger.charge();
    }

    @PostMapping("/declines")
    @Idempotent
    ResponseEntity<String> declinesOnTimeout() {
        try {
            String charge = ledger.charge();
            ledger.persistOnce("alice");
            return ResponseEntity.ok(charge);
        } catch (UncheckedIOException e) {
            return ResponseEntity.badRequest().body("declined");
        }
    }
}
