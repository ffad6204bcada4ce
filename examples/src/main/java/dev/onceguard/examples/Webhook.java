package dev.onceguard.examples;

import dev.onceguard.IdempotencyException;
import dev.onceguard.IdempotencyGuard;
import dev.onceguard.IdempotencyKey;
import dev.onceguard.IdempotencyScope;
import dev.onceguard.PayloadFingerprint;
import java.time.Duration;
import java.util.function.Consumer;

/** Receives events that their sender delivers at least once. */
final class Webhook {

    private final IdempotencyGuard guard;
    private final Consumer<String> handler;

    Webhook(IdempotencyGuard shared, Consumer<String> handler) {
        this.guard = shared.toBuilder().retention(Duration.ofDays(7)).build();
        this.handler = handler;
    }

    int receive(String eventId, String body) {
        try {
            guard.runVoid(
                    IdempotencyScope.of("payment-provider", "webhook"),
                    IdempotencyKey.of(eventId),
                    PayloadFingerprint.none(),
                    reservation -> handler.accept(body));
            return 204;
        } catch (IdempotencyException e) {
            return e.httpStatus();
        }
    }
}
