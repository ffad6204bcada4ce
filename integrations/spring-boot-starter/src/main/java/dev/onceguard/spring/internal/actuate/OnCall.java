package dev.onceguard.spring.internal.actuate;

import dev.onceguard.IdempotencyKey;
import dev.onceguard.IdempotencyRecord;
import dev.onceguard.spring.internal.aop.GuardedMethod;
import dev.onceguard.store.IdempotencyStore.Stage;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.jspecify.annotations.Nullable;

/** What an operator may ask and do, over any transport. */
public final class OnCall {

    /** What the application has turned on. */
    public record Allowed(boolean results, boolean writes) {}

    private static final Log LOG = LogFactory.getLog(OnCall.class);
    private static final int MOST_SEARCHED = 10_000;

    private final Records records;
    private final Answers answers;
    private final Allowed allowed;

    OnCall(Records records, Answers answers, Allowed allowed) {
        this.records = records;
        this.answers = answers;
        this.allowed = allowed;
    }

    /** Says where it looked, since no record means that the key did not run only if its operation is among those. */
    Map<String, Object> find(
            @Nullable String caller, @Nullable String key, @Nullable String operation, @Nullable String downstream) {
        if (caller == null || key == null) {
            throw Refused.badInput("Give both caller and key. The caller is the principal's name or the value of the"
                    + " annotation's scope, and onceguard.message for a listener without one.");
        }
        List<String> names = operation == null ? records.names() : List.of(operation);
        return Map.of(
                "records",
                records.byKey(caller, IdempotencyKey.of(key), names).stream()
                        .map(found -> details(found, downstream))
                        .toList(),
                "searched",
                names);
    }

    /** For an alert, whose record may be far behind the oldest, most of which have merely failed. */
    Map<String, Object> unfinishedAt(String stage) {
        Stage wanted = Stream.of(Stage.values())
                .filter(each -> each.name().equalsIgnoreCase(stage))
                .findAny()
                .orElseThrow(() -> Refused.badInput("stage must be one of "
                        + Stream.of(Stage.values()).map(RecordFields::nameOf).toList() + "."));
        List<IdempotencyRecord> oldest = records.guard().unfinished(Duration.ZERO, MOST_SEARCHED);
        return Map.of(
                "unfinished",
                oldest.stream()
                        .filter(record -> record.stage().equals(Optional.of(wanted)))
                        .limit(UnfinishedEndpoint.LIMIT)
                        .map(record -> details(record, null))
                        .toList(),
                "searchedAll",
                oldest.size() < MOST_SEARCHED);
    }

    Map<String, Object> show(String id, @Nullable String downstream, @Nullable String result) {
        if (result != null && !result.matches("true|false")) {
            throw Refused.badInput("result must be true or false.");
        }
        boolean withResult = Boolean.parseBoolean(result);
        if (withResult && !allowed.results()) {
            throw new Refused(
                    Refused.TURNED_OFF, "Results are not shown. Set onceguard.actuator.results-enabled=true.");
        }
        IdempotencyRecord record = records.byId(id);
        Map<String, Object> fields = details(record, downstream);
        if (withResult) {
            fields.put("result", answers.show(record, methodOf(record, "record.decodeResult")));
            LOG.info("An operator has read the result of record " + record.id());
        }
        return fields;
    }

    Map<String, Object> resolve(String id, Answers.Given given) {
        requireWrites();
        IdempotencyRecord record = records.byId(id);
        answers.resolve(record, methodOf(record, "guard.resolve"), given);
        LOG.warn("An operator has resolved record " + record.id() + ", which was " + record.state());
        return show(id, null, null);
    }

    Map<String, Object> forget(String id) {
        requireWrites();
        IdempotencyRecord record = records.byId(id);
        records.guard().forget(record.scope(), record.key());
        LOG.warn("An operator has forgotten record " + record.id() + ", which was " + record.state());
        return Map.of("forgotten", details(record, null));
    }

    private void requireWrites() {
        if (!allowed.writes()) {
            throw new Refused(Refused.TURNED_OFF, "Nothing was changed. Set onceguard.actuator.writes-enabled=true.");
        }
    }

    private GuardedMethod methodOf(IdempotencyRecord record, String remedy) {
        return records.methodOf(record)
                .orElseThrow(() -> new Refused(
                        Refused.CONFLICT,
                        "No @Idempotent method of this application has this record, so the form of its answer is not"
                                + " known. Ask the service that wrote it, or call " + remedy + " with its codec."));
    }

    private Map<String, Object> details(IdempotencyRecord record, @Nullable String downstream) {
        String operation =
                records.methodOf(record).map(method -> method.declaration.name).orElse(null);
        return RecordFields.details(record, operation, downstream);
    }
}
