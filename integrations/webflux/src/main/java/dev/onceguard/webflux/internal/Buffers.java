package dev.onceguard.webflux.internal;

import org.reactivestreams.Publisher;
import org.springframework.core.io.buffer.DataBuffer;
import org.springframework.core.io.buffer.DataBufferUtils;
import reactor.core.publisher.Flux;

/** Bytes leave a pooled buffer as it arrives. So none is ever queued, where a cancel could strand it. */
public final class Buffers {
    private Buffers() {}

    public static Flux<byte[]> drain(Publisher<? extends DataBuffer> buffers) {
        return Flux.from(buffers).map(Buffers::drain).doOnDiscard(DataBuffer.class, DataBufferUtils::release);
    }

    private static byte[] drain(DataBuffer buffer) {
        try {
            byte[] bytes = new byte[buffer.readableByteCount()];
            buffer.read(bytes);
            return bytes;
        } finally {
            DataBufferUtils.release(buffer);
        }
    }
}
