package dev.onceguard.grpc;

import dev.onceguard.IdempotencyKey;
import dev.onceguard.IdempotencyScope;
import dev.onceguard.InvalidKeyException;
import io.grpc.ForwardingServerCallListener;
import io.grpc.Metadata;
import io.grpc.MethodDescriptor;
import io.grpc.ServerCall;
import io.grpc.ServerCallHandler;
import io.grpc.Status;
import java.io.InputStream;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Reads a call's one request, which may hold its key, and then refuses the call, guards it or passes it on. */
final class UnaryRequest<Q, R> extends ForwardingServerCallListener<Q> {

    private final Rules rules;
    private final ServerCall<Q, R> call;
    private final Metadata headers;
    private final ServerCallHandler<Q, R> next;
    private ServerCall.Listener<Q> unguarded = new ServerCall.Listener<>() {};
    private @Nullable Q request;
    private boolean repeated;

    private UnaryRequest(Rules rules, ServerCall<Q, R> call, Metadata headers, ServerCallHandler<Q, R> next) {
        this.rules = rules;
        this.call = call;
        this.headers = headers;
        this.next = next;
    }

    static <Q, R> ServerCall.Listener<Q> read(
            Rules rules, ServerCall<Q, R> call, Metadata headers, ServerCallHandler<Q, R> next) {
        // Two, to notice a client that sends more than one.
        call.request(2);
        return new UnaryRequest<>(rules, call, headers, next);
    }

    @Override
    protected ServerCall.Listener<Q> delegate() {
        return unguarded;
    }

    @Override
    public void onMessage(Q message) {
        if (request == null) {
            // gRPC closes a request that is a stream of bytes when this method returns.
            request = message instanceof InputStream bytes
                    ? call.getMethodDescriptor()
                            .parseRequest(Payload.drain(bytes).newInput())
                    : message;
        } else if (!repeated) {
            repeated = true;
            call.close(Status.INTERNAL.withDescription("A unary call has more than one request"), new Metadata());
        }
    }

    @Override
    public void onHalfClose() {
        if (request == null) {
            call.close(Status.INTERNAL.withDescription("A unary call has no request"), new Metadata());
        } else if (!repeated) {
            route(request);
        }
    }

    private void route(Q message) {
        MethodDescriptor<Q, R> method = call.getMethodDescriptor();
        Optional<IdempotencyKey> key;
        try {
            key = rules.keys().find(method, headers, message);
        } catch (InvalidKeyException e) {
            Reason.refusalFor(e).sendTo(call);
            return;
        }
        if (key.isPresent()) {
            guard(key.get(), message);
        } else if (rules.keys().required().test(method)) {
            Reason.MISSING_KEY.refusal().sendTo(call);
        } else {
            passOn(message);
        }
    }

    private void guard(IdempotencyKey key, Q message) {
        Optional<IdempotencyScope> caller = rules.caller(call, headers);
        if (caller.isEmpty()) {
            Reason.MISSING_CALLER.refusal().sendTo(call);
        } else {
            Payload<Q> payload = Payload.of(call.getMethodDescriptor(), message, rules.keys());
            new Execution<>(rules, call, payload).start(caller.get(), key, headers, next);
        }
    }

    private void passOn(Q message) {
        unguarded = next.startCall(call, headers);
        if (call.isReady()) {
            unguarded.onReady();
        }
        unguarded.onMessage(message);
        unguarded.onHalfClose();
    }
}
