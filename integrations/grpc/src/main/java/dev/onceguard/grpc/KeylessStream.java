package dev.onceguard.grpc;

import io.grpc.ForwardingServerCall.SimpleForwardingServerCall;
import io.grpc.ForwardingServerCallListener.SimpleForwardingServerCallListener;
import io.grpc.Metadata;
import io.grpc.ServerCall;
import io.grpc.ServerCallHandler;
import io.grpc.Status;

/**
 * A stream, which passes through until it shows a key: its client would take a retry to be safe. To its handler the refusal is a
 * cancel. The methods that send are synchronized, since the refusal may come while the handler sends from another thread.
 */
final class KeylessStream<Q, R> extends SimpleForwardingServerCall<Q, R> {

    private volatile boolean refused;
    private boolean closed;

    private KeylessStream(ServerCall<Q, R> call) {
        super(call);
    }

    static <Q, R> ServerCall.Listener<Q> start(
            Keys keys, ServerCall<Q, R> call, Metadata headers, ServerCallHandler<Q, R> next) {
        if (headers.containsKey(Keys.METADATA)) {
            Reason.KEY_ON_STREAM.refusal().sendTo(call);
            return new ServerCall.Listener<>() {};
        }
        return keys.mayBeIn(call.getMethodDescriptor(), headers)
                ? new KeylessStream<>(call).watch(keys, headers, next)
                : next.startCall(call, headers);
    }

    private ServerCall.Listener<Q> watch(Keys keys, Metadata headers, ServerCallHandler<Q, R> next) {
        return new SimpleForwardingServerCallListener<>(next.startCall(this, headers)) {
            @Override
            public void onMessage(Q message) {
                if (keys.requestId(getMethodDescriptor(), message).isPresent()) {
                    refuse();
                } else if (!refused) {
                    super.onMessage(message);
                }
            }

            @Override
            public void onHalfClose() {
                if (!refused) {
                    super.onHalfClose();
                }
            }

            @Override
            public void onComplete() {
                if (refused) {
                    super.onCancel();
                } else {
                    super.onComplete();
                }
            }
        };
    }

    private synchronized void refuse() {
        if (!closed && !refused) {
            Reason.KEY_ON_STREAM.refusal().sendTo(delegate());
        }
        refused = true;
    }

    @Override
    public synchronized void sendHeaders(Metadata headers) {
        if (!refused) {
            super.sendHeaders(headers);
        }
    }

    @Override
    public synchronized void sendMessage(R message) {
        if (!refused) {
            super.sendMessage(message);
        }
    }

    @Override
    public synchronized void close(Status status, Metadata trailers) {
        closed = true;
        if (!refused) {
            super.close(status, trailers);
        }
    }

    @Override
    public boolean isCancelled() {
        return refused || super.isCancelled();
    }
}
