package dev.onceguard.servlet;

import java.time.Duration;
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
    STORE_UNAVAILABLE(503, "The idempotency store is unavailable");

    final int status;
    final String title;

    Problem(int status, String title) {
        this.status = status;
        this.title = title;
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
