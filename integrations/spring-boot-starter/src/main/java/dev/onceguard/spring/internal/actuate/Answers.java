package dev.onceguard.spring.internal.actuate;

import dev.onceguard.IdempotencyGuard;
import dev.onceguard.IdempotencyRecord;
import dev.onceguard.ResultCodec;
import dev.onceguard.ResultUnavailableException;
import dev.onceguard.StoredResponse;
import dev.onceguard.spring.internal.aop.Declaration;
import dev.onceguard.spring.internal.aop.GuardedMethod;
import dev.onceguard.spring.internal.aop.Returned;
import dev.onceguard.spring.internal.json.Json;
import dev.onceguard.spring.internal.web.HttpSettings;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.factory.BeanFactory;
import org.springframework.core.ResolvableType;

/** Stores and shows a method's answer in the form that its retries read: a response, a value, or nothing. */
record Answers(BeanFactory beans) {

    /** What an operator sent: a {@code value}, or the parts of a response. */
    record Given(
            @Nullable String value,
            @Nullable String type,
            @Nullable String status,
            @Nullable String body,
            @Nullable String contentType,
            @Nullable String location) {

        boolean hasValue() {
            return value != null || type != null;
        }

        boolean hasResponse() {
            return status != null || body != null || contentType != null || location != null;
        }

        @Override
        public String toString() {
            return "Given";
        }
    }

    @SuppressWarnings("NullAway") // It does not see the nullness of type arguments.
    void resolve(IdempotencyRecord record, GuardedMethod method, Given given) {
        Declaration declaration = method.declaration;
        Returned returned = Returned.of(declaration);
        IdempotencyGuard guard = method.guard();
        if (!answersWithResponse(declaration)) {
            if (given.hasResponse()) {
                throw Refused.badInput(
                        declaration.name + " answers with a value, and not with a response. Give value.");
            }
            Object value = Values.read(given.value(), given.type(), returned.type(), new Json(beans));
            guard.resolve(record.scope(), record.key(), method.codec(), value);
            return;
        }
        if (given.hasValue()) {
            throw Refused.badInput(
                    declaration.name + " answers with an HTTP response. Give status and body, and no value.");
        }
        StoredResponse response = Responses.read(given);
        if (declaration.handler) {
            requireFinal(response.status());
        }
        if (!declaration.handler || (response.status() < 300 && mayHoldValue(declaration))) {
            requireReadable(response, method);
        }
        guard.resolve(record.scope(), record.key(), ResultCodec.response(), response);
    }

    Map<String, Object> show(IdempotencyRecord record, GuardedMethod method) {
        if (answersWithResponse(method.declaration)) {
            try {
                return Responses.show(record.decodeResult(ResultCodec.response()));
            } catch (ResultUnavailableException e) {
                if (!mayHoldValue(method.declaration)) {
                    throw e;
                }
            }
        }
        return Map.of("value", Values.show(record.decodeResult(method.codec()), new Json(beans)));
    }

    private static boolean answersWithResponse(Declaration declaration) {
        return declaration.handler || isEntity(Returned.of(declaration).type());
    }

    private static boolean isEntity(ResolvableType type) {
        return type.toClass().getName().equals("org.springframework.http.ResponseEntity");
    }

    /**
     * Such a controller's record holds the returned value if the first release or another controller made the call. Only the request
     * would tell, so the response has to serve as both. An entity's text cannot: as a value it is in quotes.
     */
    private boolean mayHoldValue(Declaration declaration) {
        Returned returned = Returned.of(declaration);
        return declaration.handler
                && declaration.needsArguments()
                && returned.whyNeverReplayed(new Json(beans)).isEmpty()
                && !(isEntity(returned.type()) && returned.type().getGeneric(0).toClass() == String.class);
    }

    private void requireFinal(int status) {
        if (!beans.getBean(HttpSettings.class).storedStatuses().test(status)) {
            throw Refused.badInput(
                    "The status " + status + " tells a client to try again, and it would get the same each"
                            + " time. Give a final one, such as 200 or 402.");
        }
    }

    private static void requireReadable(StoredResponse response, GuardedMethod method) {
        try {
            var unused = method.codec().decode(ResultCodec.response().encode(response));
        } catch (Exception e) {
            throw Refused.badInput("A retry could not read this body. Give the JSON of a "
                    + Returned.of(method.declaration).type() + ".");
        }
    }
}
