package dev.onceguard.servlet;

import dev.onceguard.IdempotencyException;
import dev.onceguard.InvalidKeyException;
import dev.onceguard.OperationInProgressException;
import dev.onceguard.PayloadMismatchException;
import dev.onceguard.ReservationLostException;
import dev.onceguard.ResultUnavailableException;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.Locale;

/** The answers that the filter gives for itself. Clients match on the names, as part of each problem's type. */
enum Problem {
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

    final int status;
    final String title;

    Problem(int status, String title) {
        this.status = status;
        this.title = title;
    }

    /** Only an invalid key's own message is passed on, since the others may tell of the store. */
    static Refusal of(IdempotencyException exception) {
        for (Throwable rider : exception.getSuppressed()) {
            if (rider instanceof Refusal refusal) {
                return refusal;
            }
        }
        if (exception instanceof InvalidKeyException) {
            return INVALID_KEY.because(String.valueOf(exception.getMessage()));
        } else if (exception instanceof OperationInProgressException busy) {
            return inProgress(busy);
        } else if (exception instanceof PayloadMismatchException) {
            return mismatch();
        } else if (exception instanceof ResultUnavailableException) {
            return resultUnavailable();
        } else if (exception instanceof ReservationLostException) {
            return RESERVATION_LOST.retryAfter(
                    "This run's answer was not stored. Retry with the same key to get the one that is.", Duration.ZERO);
        }
        return STORE_UNAVAILABLE.retryAfter("Retry with the same key.", Duration.ofSeconds(1));
    }

    /** A run that is old is likely to last. If its owner has died, the key is free when the lease ends. */
    private static Refusal inProgress(OperationInProgressException busy) {
        Duration wait = Collections.min(List.of(busy.age().dividedBy(2), busy.retryAfter()));
        return IN_PROGRESS.retryAfter(
                "The first request with this key is still running. Retry with the same key.", wait);
    }

    private static Refusal mismatch() {
        return PAYLOAD_MISMATCH.because(
                "This key was first used with another request. Use a new key for a new request.");
    }

    private static Refusal resultUnavailable() {
        return RESULT_UNAVAILABLE.because(
                "The request did not run again. Look its outcome up before sending it with a new key.");
    }

    static Refusal noRoom() {
        return NO_ROOM.retryAfter("The request did not run. Retry with the same key.", Duration.ofSeconds(5));
    }

    String code() {
        return name().toLowerCase(Locale.ROOT).replace('_', '-');
    }

    Refusal because(String detail) {
        return new Refusal(this, detail, 0);
    }

    Refusal retryAfter(String detail, Duration wait) {
        return new Refusal(
                this, detail, Math.max(1, wait.plusSeconds(1).minusNanos(1).toSeconds()));
    }
}
