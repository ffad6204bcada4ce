package dev.onceguard.spring.internal.actuate;

import java.util.Map;
import java.util.function.Supplier;
import org.springframework.boot.actuate.endpoint.annotation.DeleteOperation;
import org.springframework.boot.actuate.endpoint.annotation.ReadOperation;
import org.springframework.boot.actuate.endpoint.annotation.Selector;
import org.springframework.boot.actuate.endpoint.annotation.WriteOperation;
import org.springframework.boot.actuate.endpoint.web.WebEndpointResponse;
import org.springframework.boot.actuate.endpoint.web.annotation.EndpointWebExtension;
import org.springframework.lang.Nullable;

/**
 * {@link OnCall} over HTTP. Every parameter is optional text, and a refusal is a response, since Boot's own 400 hides its reason.
 * Boot 3.5 knows an optional parameter only by Spring's {@code Nullable}.
 */
@EndpointWebExtension(endpoint = UnfinishedEndpoint.class)
final class WebOperations {

    private final UnfinishedEndpoint endpoint;
    private final OnCall onCall;

    WebOperations(UnfinishedEndpoint endpoint, OnCall onCall) {
        this.endpoint = endpoint;
        this.onCall = onCall;
    }

    /** In the query, since a server refuses or rewrites a slash, a semicolon or a dot in a path. */
    @ReadOperation
    public WebEndpointResponse<Map<String, Object>> find(
            @Nullable String caller,
            @Nullable String key,
            @Nullable String operation,
            @Nullable String downstream,
            @Nullable String stage) {
        return respond(() -> {
            if (caller == null && key == null && operation == null && downstream == null) {
                return stage == null ? endpoint.unfinished() : onCall.unfinishedAt(stage);
            }
            if (stage != null) {
                throw Refused.badInput("Give stage alone, or caller and key.");
            }
            return onCall.find(caller, key, operation, downstream);
        });
    }

    @ReadOperation
    public WebEndpointResponse<Map<String, Object>> show(
            @Selector String id, @Nullable String downstream, @Nullable String result) {
        return respond(() -> onCall.show(id, downstream, result));
    }

    @WriteOperation
    public WebEndpointResponse<Map<String, Object>> resolve(
            @Selector String id,
            @Nullable String value,
            @Nullable String type,
            @Nullable String status,
            @Nullable String body,
            @Nullable String contentType,
            @Nullable String location) {
        return respond(() -> onCall.resolve(id, new Answers.Given(value, type, status, body, contentType, location)));
    }

    @DeleteOperation
    public WebEndpointResponse<Map<String, Object>> forget(@Selector String id) {
        return respond(() -> onCall.forget(id));
    }

    private static WebEndpointResponse<Map<String, Object>> respond(Supplier<Map<String, Object>> request) {
        try {
            return new WebEndpointResponse<>(Refused.by(request));
        } catch (Refused e) {
            return new WebEndpointResponse<>(Map.of("error", String.valueOf(e.getMessage())), e.status);
        }
    }
}
