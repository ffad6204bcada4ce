package dev.onceguard;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.nio.ByteBuffer;
import java.nio.charset.CharacterCodingException;
import org.jspecify.annotations.Nullable;

/** The codecs for plain values. */
final class Codecs {

    static final ResultCodec<String> STRING = new ResultCodec<>() {
        @Override
        public byte[] encode(String value) {
            return Bytes.utf8(value);
        }

        @Override
        public String decode(byte[] bytes) throws CharacterCodingException {
            return UTF_8.newDecoder().decode(ByteBuffer.wrap(bytes)).toString();
        }
    };

    static final ResultCodec<byte[]> BYTES = new ResultCodec<>() {
        @Override
        public byte[] encode(byte[] value) {
            return value;
        }

        @Override
        public byte[] decode(byte[] bytes) {
            return bytes;
        }
    };

    /** For callers who only need to know that the operation ran, whatever it stored. */
    @SuppressWarnings("NullAway") // It does not see the nullness of type arguments.
    static final ResultCodec<@Nullable Void> NOTHING = new ResultCodec<>() {
        @Override
        public byte[] encode(Void value) {
            return new byte[0];
        }

        @Override
        public @Nullable Void decode(byte[] bytes) {
            return null;
        }
    };

    private Codecs() {}
}
