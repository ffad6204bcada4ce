package dev.onceguard.servlet.internal.request;

import static java.util.Objects.requireNonNull;

import jakarta.servlet.ReadListener;
import jakarta.servlet.ServletInputStream;
import jakarta.servlet.ServletRequest;
import java.io.IOException;
import java.io.InputStream;
import java.io.PushbackInputStream;
import java.io.UncheckedIOException;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;

/** The stream of a body that was read already. */
final class BufferedInput extends ServletInputStream {

    private final PushbackInputStream content;
    private final ServletRequest request;

    /** Set while a listener that left some of the body for later is owed its last call. */
    private final AtomicReference<@Nullable ReadListener> waiting = new AtomicReference<>();

    BufferedInput(InputStream content, ServletRequest request) {
        this.content = new PushbackInputStream(content);
        this.request = request;
    }

    @Override
    public int read() throws IOException {
        return afterRead(content.read());
    }

    @Override
    public int read(byte[] buffer, int offset, int length) throws IOException {
        return afterRead(content.read(buffer, offset, length));
    }

    @Override
    public int available() throws IOException {
        return content.available();
    }

    @Override
    public boolean isFinished() {
        try {
            int next = content.read();
            if (next >= 0) {
                content.unread(next);
            }
            return next < 0;
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    @Override
    public boolean isReady() {
        return true;
    }

    /** The container's own stream is at its end. It says so on the thread, and at the moment, for a first callback. */
    @Override
    public void setReadListener(ReadListener listener) {
        requireNonNull(listener, "listener");
        try {
            request.getInputStream().setReadListener(new ReadListener() {
                @Override
                public void onDataAvailable() throws IOException {
                    request.getInputStream().read();
                }

                @Override
                public void onAllDataRead() throws IOException {
                    if (!isFinished()) {
                        listener.onDataAvailable();
                    }
                    waiting.set(listener);
                    if (isFinished() && waiting.getAndSet(null) != null) {
                        listener.onAllDataRead();
                    }
                }

                @Override
                public void onError(Throwable thrown) {
                    listener.onError(thrown);
                }
            });
        } catch (IOException e) {
            listener.onError(e);
        }
    }

    private int afterRead(int result) {
        ReadListener listener = waiting.get() != null && isFinished() ? waiting.getAndSet(null) : null;
        if (listener != null) {
            request.getAsyncContext().start(() -> {
                try {
                    listener.onAllDataRead();
                } catch (IOException | RuntimeException e) {
                    listener.onError(e);
                }
            });
        }
        return result;
    }
}
