package dev.onceguard.spring.internal.actuate;

import dev.onceguard.IdempotencyGuard;
import dev.onceguard.IdempotencyRecord;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.Map;
import org.springframework.boot.actuate.endpoint.annotation.Endpoint;
import org.springframework.boot.actuate.endpoint.annotation.ReadOperation;

/** Lists the records that are in progress or failed, the longest-standing first. It changes nothing. */
@Endpoint(id = "onceguard")
final class UnfinishedEndpoint {

    private static final int LIMIT = 100;

    private final IdempotencyGuard guard;

    UnfinishedEndpoint(IdempotencyGuard guard) {
        this.guard = guard;
    }

    @ReadOperation
    public Map<String, Object> unfinished() {
        return Map.of(
                "unfinished",
                guard.unfinished(Duration.ZERO, LIMIT).stream()
                        .map(UnfinishedEndpoint::describe)
                        .toList());
    }

    private static Map<String, Object> describe(IdempotencyRecord record) {
        Map<String, Object> fields = new LinkedHashMap<>();
        fields.put("id", record.id());
        fields.put("scope", record.scope().parts());
        fields.put("key", record.key().value());
        fields.put("state", record.state().name());
        fields.put("attempt", record.attempt());
        fields.put("startedAt", record.startedAt().toString());
        fields.put("leaseEndsAt", record.leaseEndsAt().toString());
        return fields;
    }
}
