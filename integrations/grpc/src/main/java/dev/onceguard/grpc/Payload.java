package dev.onceguard.grpc;

import com.google.protobuf.ByteString;
import com.google.protobuf.Descriptors.FieldDescriptor;
import com.google.protobuf.Message;
import dev.onceguard.PayloadFingerprint;
import io.grpc.MethodDescriptor;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;

/** A request for the handler, and the fingerprint of it and its method. */
record Payload<Q>(Q request, PayloadFingerprint fingerprint) {

    static <Q> Payload<Q> of(MethodDescriptor<Q, ?> method, Q request, Keys keys) {
        if (request instanceof Message message) {
            FieldDescriptor key = keys.fieldOf(method, message);
            Message rest =
                    key == null ? message : message.toBuilder().clearField(key).buildPartial();
            return new Payload<>(request, fingerprint(method, CanonicalForm.of(rest)));
        }
        // Parsed again, since such a request may itself be a stream, which is now used up.
        ByteString bytes = drain(method.streamRequest(request));
        return new Payload<>(method.parseRequest(bytes.newInput()), fingerprint(method, bytes));
    }

    static ByteString drain(InputStream message) {
        try (message) {
            return ByteString.readFrom(message);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private static PayloadFingerprint fingerprint(MethodDescriptor<?, ?> method, ByteString request) {
        return PayloadFingerprint.ofRequest("gRPC", method.getFullMethodName(), request.toByteArray());
    }
}
