package dev.onceguard.grpc;

import com.google.protobuf.Any;
import com.google.protobuf.Duration;
import com.google.rpc.ErrorInfo;
import com.google.rpc.RetryInfo;
import dev.onceguard.IdempotencyException;
import dev.onceguard.InvalidKeyException;
import dev.onceguard.OperationInProgressException;
import dev.onceguard.PayloadMismatchException;
import dev.onceguard.ReservationLostException;
import dev.onceguard.ResultUnavailableException;
import dev.onceguard.http.Refusal;
import dev.onceguard.internal.Log;
import io.grpc.Metadata;
import io.grpc.Status;
import java.util.List;

/**
 * Why a call is refused. Clients match on the names, in an {@code ErrorInfo}. Whatever a retry can mend is {@code UNAVAILABLE}, which
 * retry policies list. {@code ABORTED} asks the caller to start over, which it would do with a new key.
 */
enum Reason {
    MISSING_KEY(Status.INVALID_ARGUMENT, "Send idempotency-key metadata or a request_id with this call."),
    INVALID_KEY(Status.INVALID_ARGUMENT, "The idempotency key is not valid."),
    KEY_ON_STREAM(
            Status.INVALID_ARGUMENT,
            "A stream cannot be replayed. Send it without idempotency-key metadata and request_id, or have the server"
                    + " leave this method out of the interceptor's methods()."),
    MISSING_CALLER(
            Status.UNAUTHENTICATED,
            "A key belongs to its caller, and this call does not say who that is. The server has to authenticate it"
                    + " before the idempotency interceptor runs."),
    PAYLOAD_MISMATCH(
            Status.INVALID_ARGUMENT, "This key was first used with another request. Use a new key for a new request."),
    IN_PROGRESS(Status.UNAVAILABLE, "The first call with this key is still running. Retry with the same key."),
    RESERVATION_LOST(Status.UNAVAILABLE, "A retry has taken this call over. Retry with the same key for its answer."),
    STORE_UNAVAILABLE(Status.UNAVAILABLE, "The idempotency store is unavailable. Retry with the same key."),
    RESULT_UNAVAILABLE(
            Status.DATA_LOSS,
            "The call ran, but its answer was not kept. Look its outcome up before sending it with a new key.");

    private static final String DOMAIN = "onceguard.dev";

    private final Status.Code code;
    private final String description;

    Reason(Status status, String description) {
        this.code = status.getCode();
        this.description = description;
    }

    /** Only an invalid key's own message is passed on. The time to wait is the one that HTTP clients are told. */
    static Answer refusalFor(IdempotencyException e) {
        Reason reason = of(e);
        if (reason == STORE_UNAVAILABLE) {
            Log.write(System.Logger.Level.WARNING, "A call is refused with UNAVAILABLE, since the store failed", e);
        }
        List<String> seconds = Refusal.of(e).response().headers().getOrDefault("Retry-After", List.of("0"));
        return reason.refusal(
                reason == INVALID_KEY ? String.valueOf(e.getMessage()) : reason.description,
                Long.parseLong(seconds.get(0)));
    }

    private static Reason of(IdempotencyException e) {
        if (e instanceof InvalidKeyException) {
            return INVALID_KEY;
        } else if (e instanceof PayloadMismatchException) {
            return PAYLOAD_MISMATCH;
        } else if (e instanceof OperationInProgressException) {
            return IN_PROGRESS;
        } else if (e instanceof ReservationLostException) {
            return RESERVATION_LOST;
        }
        return e instanceof ResultUnavailableException ? RESULT_UNAVAILABLE : STORE_UNAVAILABLE;
    }

    Answer refusal() {
        return refusal(description, 0);
    }

    private Answer refusal(String message, long waitSeconds) {
        var details = com.google.rpc.Status.newBuilder()
                .setCode(code.value())
                .setMessage(message)
                .addDetails(Any.pack(ErrorInfo.newBuilder()
                        .setDomain(DOMAIN)
                        .setReason(name())
                        .build()));
        Metadata trailers = new Metadata();
        if (waitSeconds > 0) {
            trailers.put(Answer.PUSHBACK, Long.toString(waitSeconds * 1000));
            details.addDetails(Any.pack(RetryInfo.newBuilder()
                    .setRetryDelay(Duration.newBuilder().setSeconds(waitSeconds))
                    .build()));
        }
        trailers.put(Answer.DETAILS, details.build().toByteArray());
        return Answer.of(code.toStatus().withDescription(message), trailers);
    }
}
