package dev.onceguard.spring.internal.actuate;

import dev.onceguard.IdempotencyRecord;
import dev.onceguard.store.IdempotencyStore.Stage;
import java.util.LinkedHashMap;
import java.util.Locale;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** A record as the endpoint shows it: in maps and texts, which every mapper and JMX client takes. */
final class RecordFields {

    private RecordFields() {}

    static Map<String, Object> summary(IdempotencyRecord record) {
        Map<String, Object> fields = new LinkedHashMap<>();
        fields.put("id", record.id());
        fields.put("scope", record.scope().parts());
        fields.put("key", record.key().value());
        fields.put("state", record.state().name());
        record.stage().ifPresent(stage -> fields.put("stage", nameOf(stage)));
        fields.put("attempt", record.attempt());
        fields.put("startedAt", record.startedAt().toString());
        fields.put("leaseEndsAt", record.leaseEndsAt().toString());
        return fields;
    }

    /** {@code downstream} is a name for which the operation asks for a downstream key. */
    static Map<String, Object> details(
            IdempotencyRecord record, @Nullable String operation, @Nullable String downstream) {
        Map<String, Object> fields = summary(record);
        fields.put("expiresAt", record.expiresAt().toString());
        if (operation != null) {
            fields.put("operation", operation);
        }
        fields.put("writes", record.writes().name());
        fields.put("steps", record.steps());
        if (downstream != null) {
            fields.put("downstreamKey", record.downstreamKey(downstream));
        }
        return fields;
    }

    /** As the gauges and the alerts spell it. */
    static String nameOf(Stage stage) {
        return stage.name().toLowerCase(Locale.ROOT);
    }
}
