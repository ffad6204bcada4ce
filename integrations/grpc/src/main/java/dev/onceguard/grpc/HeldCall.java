package dev.onceguard.grpc;

import com.google.protobuf.ByteString;
import io.grpc.ForwardingServerCall.SimpleForwardingServerCall;
import io.grpc.Metadata;
import io.grpc.ServerCall;
import io.grpc.Status;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** The call as a guarded handler sees it. It collects the answer and sends nothing, and its client never seems to go. */
final class HeldCall<Q, R> extends SimpleForwardingServerCall<Q, R> {

    private final CompletableFuture<Boolean> wantsRequest = new CompletableFuture<>();
    private final CompletableFuture<@Nullable Answer> answer = new CompletableFuture<>();
    private volatile @Nullable Metadata headers;
    private volatile @Nullable ByteString response;
    private volatile boolean failed;

    HeldCall(ServerCall<Q, R> call) {
        super(call);
    }

    /** True once the handler asks for its request, by which time later interceptors have let the call in. False if they close it. */
    CompletableFuture<Boolean> wantsRequest() {
        return wantsRequest;
    }

    /** Null if the handler was given up. */
    CompletableFuture<@Nullable Answer> answer() {
        return answer;
    }

    /** Ends the wait for a handler that will not close the call. A response that it has given shows that its work is done. */
    void giveUp() {
        answer.complete(response == null ? null : new Answer(headers, response, Status.OK, new Metadata()));
    }

    /** Ends the wait for a handler that has thrown. */
    void fail() {
        failed = true;
        answer.complete(null);
    }

    /** Then nobody knows whether its work stands: the failure may be that of its commit, or of something after it. */
    boolean failedAfterResponding() {
        return failed && response != null;
    }

    boolean hasAnswered() {
        return answer.isDone() || response != null;
    }

    @Override
    public void request(int messages) {
        wantsRequest.complete(true);
    }

    @Override
    public void sendHeaders(Metadata headers) {
        this.headers = headers;
    }

    @Override
    public void sendMessage(R message) {
        if (headers == null || response != null) {
            throw new IllegalStateException("A unary call sends its headers, and then one response");
        }
        response = Payload.drain(getMethodDescriptor().streamResponse(message));
    }

    @Override
    public void close(Status status, Metadata trailers) {
        if (!status.isOk()) {
            failed = true;
        }
        answer.complete(new Answer(headers, response, status, trailers));
        wantsRequest.complete(false);
    }

    @Override
    public boolean isReady() {
        return !answer.isDone();
    }

    @Override
    public boolean isCancelled() {
        return false;
    }
}
