package dev.onceguard.spring.internal.result;

import static java.util.Objects.requireNonNull;

import dev.onceguard.ResultCodec;
import dev.onceguard.spring.internal.Sessions;
import dev.onceguard.spring.internal.json.Entities;
import java.nio.ByteBuffer;
import java.util.Arrays;
import org.apache.commons.logging.LogFactory;

/**
 * Stores a recovery point's result, which the operation goes on to use. A copy of an entity lacks the associations that were not
 * loaded, and saving it would delete them. So such an entity is loaded again, and a result that holds one is not kept.
 */
public record RecoveryCodec(ReplayCodec copies, String owner) implements ResultCodec<Object> {

    private static final byte COPY = 0;
    private static final byte ENTITY = 1;

    @Override
    public byte[] encode(Object value) throws Exception {
        ReplayCodec.Copy copy = copies.copyOrWarn(value);
        if (!copy.whole() && Entities.idOf(value) == null) {
            LogFactory.getLog(RecoveryCodec.class)
                    .warn(
                            "The result of " + owner
                                    + " is not kept, so a retry gets 410. It holds an entity with a lazy association. Return the entity itself, or its id.");
            throw new IllegalArgumentException();
        }
        return ByteBuffer.allocate(1 + copy.bytes().length)
                .put(copy.whole() ? COPY : ENTITY)
                .put(copy.bytes())
                .array();
    }

    @Override
    public Object decode(byte[] bytes) throws Exception {
        Object copy = copies.decode(Arrays.copyOfRange(bytes, 1, bytes.length));
        return bytes[0] == COPY
                ? copy
                : Sessions.find(copy.getClass(), requireNonNull(Entities.idOf(copy)))
                        .orElseThrow();
    }
}
