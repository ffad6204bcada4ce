package dev.onceguard.spring.internal.actuate;

import java.util.Map;
import org.springframework.boot.actuate.endpoint.annotation.DeleteOperation;
import org.springframework.boot.actuate.endpoint.annotation.ReadOperation;
import org.springframework.boot.actuate.endpoint.annotation.WriteOperation;
import org.springframework.boot.actuate.endpoint.jmx.annotation.EndpointJmxExtension;
import org.springframework.lang.Nullable;

/** {@link OnCall} over JMX. A console sends an empty text for a field that was left blank. */
@EndpointJmxExtension(endpoint = UnfinishedEndpoint.class)
final class JmxOperations {

    private final OnCall onCall;

    JmxOperations(OnCall onCall) {
        this.onCall = onCall;
    }

    @ReadOperation
    public Map<String, Object> unfinishedAt(String stage) {
        return Refused.by(() -> onCall.unfinishedAt(stage));
    }

    @ReadOperation
    public Map<String, Object> find(
            String caller, String key, @Nullable String operation, @Nullable String downstream) {
        return Refused.by(() -> onCall.find(caller, key, given(operation), given(downstream)));
    }

    @ReadOperation
    public Map<String, Object> show(String id, @Nullable String downstream, @Nullable String result) {
        return Refused.by(() -> onCall.show(id, given(downstream), given(result)));
    }

    @WriteOperation
    public Map<String, Object> resolve(
            String id,
            @Nullable String value,
            @Nullable String type,
            @Nullable String status,
            @Nullable String body,
            @Nullable String contentType,
            @Nullable String location) {
        return Refused.by(() -> onCall.resolve(
                id,
                new Answers.Given(
                        given(value),
                        given(type),
                        given(status),
                        given(status) == null ? given(body) : body,
                        given(contentType),
                        given(location))));
    }

    @DeleteOperation
    public Map<String, Object> forget(String id) {
        return Refused.by(() -> onCall.forget(id));
    }

    private static @Nullable String given(@Nullable String text) {
        return text == null || text.isEmpty() ? null : text;
    }
}
