package dev.onceguard.spring.internal.outbox;

import static java.util.Objects.requireNonNull;

import dev.onceguard.Reservation;
import dev.onceguard.outbox.StoredRequest;
import dev.onceguard.spring.internal.Types;
import dev.onceguard.spring.internal.aop.MethodCall;
import java.util.concurrent.CompletionException;
import org.jspecify.annotations.Nullable;
import org.springframework.core.annotation.MergedAnnotations;

/** Tells a stored request what becomes of its call. */
record CallProgress(StoredRequest<?> request) implements MethodCall.Progress {

    private static final String ERROR_RESPONSE = "org.springframework.web.ErrorResponse";
    private static final String RESPONSE_STATUS = "org.springframework.web.bind.annotation.ResponseStatus";
    private static final String STATUS = "org.springframework.http.HttpStatusCode";

    @Override
    public void starts(Reservation reservation) {
        request.started(reservation);
    }

    /** A client that is told of a refusal may order again under a new key, so this order must not go through later. */
    @Override
    public void threw(Throwable failure) {
        Object status = statusOf(unwrapped(failure));
        if (status != null && Boolean.TRUE.equals(Types.call(status, STATUS, "is4xxClientError"))) {
            request.finished();
        }
    }

    @Override
    public void recorded() {
        request.finished();
    }

    /** For whatever the guard throws, the method's own exceptions included. */
    void failed(Throwable failure) {
        request.failed(unwrapped(failure));
    }

    private static @Nullable Object statusOf(Throwable failure) {
        return Types.is(failure, ERROR_RESPONSE)
                ? Types.call(failure, ERROR_RESPONSE, "getStatusCode")
                : MergedAnnotations.from(failure.getClass(), MergedAnnotations.SearchStrategy.TYPE_HIERARCHY)
                        .get(RESPONSE_STATUS)
                        .getValue("code")
                        .orElse(null);
    }

    private static Throwable unwrapped(Throwable failure) {
        return failure instanceof CompletionException && failure.getCause() != null
                ? requireNonNull(failure.getCause())
                : failure;
    }
}
