package dev.onceguard.http;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.onceguard.IdempotencyException;
import dev.onceguard.InvalidKeyException;
import dev.onceguard.OperationInProgressException;
import dev.onceguard.PayloadMismatchException;
import dev.onceguard.ReservationLostException;
import dev.onceguard.ResultUnavailableException;
import dev.onceguard.StoreUnavailableException;
import dev.onceguard.StoredResponse;
import dev.onceguard.internal.Log;
import java.time.Duration;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** An answer that takes the place of the application's. Nothing in it tells of the store. */
public final class Refusal extends Exception {

    private static final long serialVersionUID = 1L;

    /** Clients match on the names, as part of each problem's type. */
    enum Kind {
        MISSING_KEY(400, "The idempotency key is missing"),
        INVALID_KEY(400, "The idempotency key is not valid"),
        MISSING_CALLER(400, "The caller is not known"),
        IN_PROGRESS(409, "The request is in progress"),
        RESERVATION_LOST(409, "A retry has taken the request over"),
        RESULT_UNAVAILABLE(410, "The request ran, but its answer was not kept"),
        BODY_TOO_LARGE(413, "The request body is too large"),
        PAYLOAD_MISMATCH(422, "The idempotency key belongs to another request"),
        STORE_UNAVAILABLE(503, "The idempotency store is unavailable"),
        NO_ROOM(503, "The server has no room for the request body");

        private final int status;
        private final String title;

        Kind(int status, String title) {
            this.status = status;
            this.title = title;
        }

        Refusal because(String detail) {
            return new Refusal(this, detail, Duration.ZERO);
        }
    }

    private final Kind kind;

    private final Duration wait;
    private transient @Nullable IdempotencyException origin;

    private Refusal(Kind kind, String detail, Duration wait) {
        super(detail, null, false, false);
        this.kind = kind;

        this.wait = wait;
    }

    /** Returns the answer to an exception of the guard's. Only an invalid key's own message is passed on. */
    public static Refusal of(IdempotencyException exception) {
        for (Throwable rider : exception.getSuppressed()) {
            if (rider instanceof Refusal refusal) {
                return refusal;
            }
        }
        Refusal refusal = answerTo(exception);
        refusal.origin = exception;
        return refusal;
    }

    private static Refusal answerTo(IdempotencyException exception) {
        if (exception instanceof InvalidKeyException) {
            return Kind.INVALID_KEY.because(String.valueOf(exception.getMessage()));
        } else if (exception instanceof OperationInProgressException busy) {
            // A run that is old is likely to last. If its owner has died, the key is free when the lease ends.
            return new Refusal(
                    Kind.IN_PROGRESS,
                    "The first request with this key is still running. Retry with the same key.",
                    Collections.min(List.of(busy.age().dividedBy(2), busy.retryAfter())));
        } else if (exception instanceof PayloadMismatchException) {
            return Kind.PAYLOAD_MISMATCH.because(
                    "This key was first used with another request. Use a new key for a new request.");
        } else if (exception instanceof ResultUnavailableException) {
            return Kind.RESULT_UNAVAILABLE.because(
                    "The request did not run again. Look its outcome up before sending it with a new key.");
        } else if (exception instanceof ReservationLostException) {
            return Kind.RESERVATION_LOST.because(
                    "This run's answer was not stored. Retry with the same key to get the one that is.");
        }
        return Kind.STORE_UNAVAILABLE.because("Retry with the same key.");
    }

    /** Returns the answer to a body that the server cannot hold just now. */
    public static Refusal noRoom() {
        return new Refusal(Kind.NO_ROOM, "The request did not run. Retry with the same key.", Duration.ofSeconds(5));
    }

    /** For a framework's handlers: the guard's own exception, or else one on which this rides along, for {@link #of}. */
    public IdempotencyException toException() {
        if (origin != null) {
            return origin;
        }
        IdempotencyException exception = kind.status == 400
                ? new InvalidKeyException(String.valueOf(getMessage()))
                : new StoreUnavailableException(kind.title + ". " + getMessage(), null);
        exception.addSuppressed(this);
        return exception;
    }

    /** Returns what to send, with the standard body. */
    public StoredResponse response() {
        return response(IdempotencyProblem.CONTENT_TYPE, IdempotencyProblem::toJson);
    }

    /** Returns what to send, with the application's own body unless that fails. */
    public <R> StoredResponse response(ProblemFormat<? super R> format, R request) {
        return response(format.contentType(), problem -> format.body(problem, request));
    }

    private StoredResponse response(String contentType, Function<IdempotencyProblem, String> format) {
        String name = kind.name().toLowerCase(Locale.ROOT).replace('_', '-');
        var problem = new IdempotencyProblem(kind.status, name, kind.title, String.valueOf(getMessage()));
        Map<String, List<String>> headers = new HashMap<>(Map.of("Content-Type", List.of(contentType)));
        if (kind.status == 409 || kind.status == 503) {
            long seconds = Math.max(1, wait.plusSeconds(1).minusNanos(1).toSeconds());
            headers.put("Retry-After", List.of(Long.toString(seconds)));
        }
        try {
            return StoredResponse.of(kind.status, headers, format.apply(problem).getBytes(UTF_8));
        } catch (RuntimeException e) {
            // A 500 would tell the client to retry a 410 or a 422.
            Log.write(System.Logger.Level.WARNING, "The ProblemFormat failed, so the standard body is sent", e);
            return response();
        }
    }
}
