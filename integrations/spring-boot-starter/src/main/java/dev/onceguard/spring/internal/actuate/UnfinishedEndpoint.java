package dev.onceguard.spring.internal.actuate;

import dev.onceguard.IdempotencyGuard;
import java.time.Duration;
import java.util.Map;
import org.springframework.boot.actuate.endpoint.annotation.Endpoint;
import org.springframework.boot.actuate.endpoint.annotation.ReadOperation;

/** Lists the records that are in progress or failed, the longest-standing first. {@link WebOperations} and {@link JmxOperations} add the rest. */
@Endpoint(id = "onceguard")
final class UnfinishedEndpoint {

    static final int LIMIT = 100;

    private final IdempotencyGuard guard;

    UnfinishedEndpoint(IdempotencyGuard guard) {
        this.guard = guard;
    }

    @ReadOperation
    public Map<String, Object> unfinished() {
        return Map.of(
                "unfinished",
                guard.unfinished(Duration.ZERO, LIMIT).stream()
                        .map(RecordFields::summary)
                        .toList());
    }
}
