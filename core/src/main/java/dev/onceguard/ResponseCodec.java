package dev.onceguard;

import dev.onceguard.internal.format.Bytes;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/**
 * A response as framed fields: a head of the version byte and the 2-byte status, the body, then one field per header,
 * which itself frames the name and each value.
 */
enum ResponseCodec implements ResultCodec<StoredResponse> {
    INSTANCE;

    private static final byte VERSION = 1;
    private static final int HEAD_LENGTH = Byte.BYTES + Short.BYTES;

    @Override
    public byte[] encode(StoredResponse response) {
        List<byte[]> fields = new ArrayList<>();
        fields.add(ByteBuffer.allocate(HEAD_LENGTH)
                .put(VERSION)
                .putShort((short) response.status())
                .array());
        fields.add(response.body());
        response.headers().forEach((name, values) -> {
            List<byte[]> header = new ArrayList<>();
            header.add(Bytes.utf8(name));
            values.forEach(value -> header.add(Bytes.utf8(value)));
            fields.add(Bytes.frame(header));
        });
        return Bytes.frame(fields);
    }

    @Override
    public StoredResponse decode(byte[] bytes) {
        List<byte[]> fields = Bytes.unframe(ByteBuffer.wrap(bytes));
        if (fields.size() < 2 || fields.get(0).length != HEAD_LENGTH || fields.get(0)[0] != VERSION) {
            throw new IllegalArgumentException("The bytes are not a stored response of version " + VERSION);
        }
        Map<String, List<String>> headers = new LinkedHashMap<>();
        for (byte[] field : fields.subList(2, fields.size())) {
            List<String> header = Bytes.unframe(ByteBuffer.wrap(field)).stream()
                    .map(Bytes::text)
                    .toList();
            if (header.isEmpty()) {
                throw new IllegalArgumentException("A stored header has no name");
            }
            headers.put(header.get(0), header.subList(1, header.size()));
        }
        return StoredResponse.of(ByteBuffer.wrap(fields.get(0)).getShort(Byte.BYTES), headers, fields.get(1));
    }
}
