package dev.onceguard.grpc;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import com.google.protobuf.ByteString;
import dev.onceguard.ResultCodec;
import dev.onceguard.internal.format.Bytes;
import io.grpc.Metadata;
import io.grpc.Status;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * The stored form of an answer. Its framed fields are the format's number with the status code, the description, the trailers, and
 * then the headers and the response if it has them. Metadata is framed names and values in turn.
 */
record AnswerCodec(AnswerPolicy policy) implements ResultCodec<Answer> {

    private static final byte FORMAT = 1;

    @Override
    public byte[] encode(Answer answer) {
        List<byte[]> fields = new ArrayList<>();
        fields.add(new byte[] {FORMAT, (byte) answer.status().getCode().value()});
        fields.add(Objects.toString(answer.status().getDescription(), "").getBytes(UTF_8));
        fields.add(encodeMetadata(answer.trailers()));
        Metadata headers = answer.headers();
        ByteString response = answer.response();
        if (headers != null) {
            fields.add(encodeMetadata(headers));
            if (response != null) {
                fields.add(response.toByteArray());
            }
        }
        return Bytes.frame(fields);
    }

    @Override
    public Answer decode(byte[] bytes) {
        List<byte[]> fields = Bytes.unframe(ByteBuffer.wrap(bytes));
        if (fields.get(0)[0] != FORMAT) {
            throw new IllegalArgumentException("The answer is not in format " + FORMAT);
        }
        Status status = Status.fromCodeValue(fields.get(0)[1]);
        return new Answer(
                fields.size() > 3 ? decodeMetadata(fields.get(3)) : null,
                fields.size() > 4 ? ByteString.copyFrom(fields.get(4)) : null,
                fields.get(1).length == 0 ? status : status.withDescription(Bytes.text(fields.get(1))),
                decodeMetadata(fields.get(2)));
    }

    private byte[] encodeMetadata(Metadata metadata) {
        List<byte[]> fields = new ArrayList<>();
        metadata.keys().stream().filter(policy::storesMetadata).forEach(name -> {
            if (isBinary(name)) {
                all(metadata.getAll(binary(name))).forEach(value -> fields.addAll(List.of(Bytes.utf8(name), value)));
            } else {
                all(metadata.getAll(text(name)))
                        .forEach(value -> fields.addAll(List.of(Bytes.utf8(name), Bytes.utf8(value))));
            }
        });
        return Bytes.frame(fields);
    }

    private static Metadata decodeMetadata(byte[] bytes) {
        Metadata metadata = new Metadata();
        List<byte[]> fields = Bytes.unframe(ByteBuffer.wrap(bytes));
        for (int i = 0; i < fields.size(); i += 2) {
            String name = Bytes.text(fields.get(i));
            if (isBinary(name)) {
                metadata.put(binary(name), fields.get(i + 1));
            } else {
                metadata.put(text(name), Bytes.text(fields.get(i + 1)));
            }
        }
        return metadata;
    }

    private static <T> Iterable<T> all(@Nullable Iterable<T> valuesOfPresentName) {
        return requireNonNull(valuesOfPresentName);
    }

    private static boolean isBinary(String name) {
        return name.endsWith(Metadata.BINARY_HEADER_SUFFIX);
    }

    private static Metadata.Key<byte[]> binary(String name) {
        return Metadata.Key.of(name, Metadata.BINARY_BYTE_MARSHALLER);
    }

    private static Metadata.Key<String> text(String name) {
        return Metadata.Key.of(name, Metadata.ASCII_STRING_MARSHALLER);
    }
}
