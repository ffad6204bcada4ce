package dev.onceguard.examples;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.onceguard.IdempotencyException;
import dev.onceguard.IdempotencyGuard;
import dev.onceguard.IdempotencyKey;
import dev.onceguard.IdempotencyScope;
import dev.onceguard.OperationInProgressException;
import dev.onceguard.PayloadFingerprint;
import dev.onceguard.Run;
import dev.onceguard.StoredResponse;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** An HTTP endpoint that honours the Idempotency-Key header, in no framework's terms. */
final class PaymentApi {

    private final IdempotencyGuard guard;
    private final Payments payments;

    PaymentApi(IdempotencyGuard guard, Payments payments) {
        this.guard = guard;
        this.payments = payments;
    }

    StoredResponse post(String client, @Nullable String keyHeader, byte[] body) {
        try {
            Run<StoredResponse> run = guard.run(
                    IdempotencyScope.of(client, "create-payment"),
                    IdempotencyKey.fromHeader(keyHeader),
                    PayloadFingerprint.ofRequest("POST", "/payments", body),
                    reservation -> {
                        String receipt = payments.charge(reservation.downstreamKey("charge"), new String(body, UTF_8));
                        return StoredResponse.of(201, Map.of(), receipt.getBytes(UTF_8));
                    });
            return run.value();
        } catch (OperationInProgressException e) {
            String seconds = Long.toString(e.age().toSeconds() / 2 + 1);
            return StoredResponse.of(e.httpStatus(), Map.of("Retry-After", List.of(seconds)), new byte[0]);
        } catch (IdempotencyException e) {
            return StoredResponse.of(e.httpStatus(), Map.of(), new byte[0]);
        }
    }
}
