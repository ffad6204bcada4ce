package dev.onceguard.grpc;

import com.google.protobuf.ByteString;
import io.grpc.Metadata;
import io.grpc.ServerCall;
import io.grpc.Status;
import org.jspecify.annotations.Nullable;

/** All that a unary call sends. Only one without headers is retried by a client's retry policy. */
record Answer(@Nullable Metadata headers, @Nullable ByteString response, Status status, Metadata trailers) {

    static final Metadata.Key<String> REPLAYED =
            Metadata.Key.of("idempotent-replayed", Metadata.ASCII_STRING_MARSHALLER);

    /** How many milliseconds a client's retry policy waits. A negative number stops it. */
    static final Metadata.Key<String> PUSHBACK =
            Metadata.Key.of("grpc-retry-pushback-ms", Metadata.ASCII_STRING_MARSHALLER);

    /** Holds a {@code google.rpc.Status}. */
    static final Metadata.Key<byte[]> DETAILS =
            Metadata.Key.of("grpc-status-details-bin", Metadata.BINARY_BYTE_MARSHALLER);

    static Answer of(Status status, Metadata trailers) {
        return new Answer(null, null, status, trailers);
    }

    Answer asReplay() {
        return new Answer(headers == null ? null : marked(headers), response, status, marked(trailers));
    }

    private static Metadata marked(Metadata metadata) {
        Metadata marked = new Metadata();
        marked.merge(metadata);
        marked.put(REPLAYED, "true");
        return marked;
    }

    <R> void sendTo(ServerCall<?, R> call) {
        R message = response == null ? null : call.getMethodDescriptor().parseResponse(response.newInput());
        if (headers != null) {
            call.sendHeaders(headers);
        }
        if (message != null) {
            call.sendMessage(message);
        }
        call.close(status, trailers);
    }
}
