package dev.onceguard.jaxrs;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import org.jspecify.annotations.Nullable;

/** Keeps an entity from the client until it is stored, or has turned out too large for that. */
final class HeldEntity extends OutputStream {
    private final OutputStream client;
    private final int limit;
    private final Runnable tooLarge;
    private @Nullable ByteArrayOutputStream held = new ByteArrayOutputStream();

    HeldEntity(OutputStream client, int limit, Runnable tooLarge) {
        this.client = client;
        this.limit = limit;
        this.tooLarge = tooLarge;
    }

    /** Null if it was too large, and has gone to the client. */
    byte @Nullable [] bytes() {
        return held == null ? null : held.toByteArray();
    }

    @Override
    public void write(int b) throws IOException {
        write(new byte[] {(byte) b}, 0, 1);
    }

    @Override
    public void write(byte[] bytes, int offset, int count) throws IOException {
        if (held != null && count > limit - held.size()) {
            tooLarge.run();
            held.writeTo(client);
            held = null;
        }
        (held == null ? client : held).write(bytes, offset, count);
    }

    @Override
    public void flush() throws IOException {
        if (held == null) {
            client.flush();
        }
    }
}
