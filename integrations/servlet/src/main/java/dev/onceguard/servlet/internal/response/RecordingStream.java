package dev.onceguard.servlet.internal.response;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import jakarta.servlet.ServletOutputStream;
import jakarta.servlet.WriteListener;
import java.io.IOException;
import java.nio.charset.Charset;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Copies the bytes of a response on their way out. */
final class RecordingStream extends ServletOutputStream {

    private final ServletOutputStream target;
    private final RecordingResponse response;
    private final Output output;

    RecordingStream(ServletOutputStream target, RecordingResponse response) {
        this.target = target;
        this.response = response;
        this.output = response.output;
    }

    @Override
    public void write(int b) throws IOException {
        write(new byte[] {(byte) b}, 0, 1);
    }

    @Override
    public void write(byte[] bytes, int offset, int count) throws IOException {
        Objects.checkFromIndexSize(offset, count, bytes.length);
        if (output.isOpen() && count > 0) {
            response.recording.write(bytes, offset, count);
        }
        if (!output.isOpen() || count == 0 || !response.recording.isFull()) {
            output.send(() -> target.write(bytes, offset, count));
            response.wrote();
        } else if (output.mayHold()) {
            byte last = bytes[offset + count - 1];
            output.send(() -> target.write(bytes, offset, count - 1));
            output.hold(() -> target.write(last));
        } else {
            output.sendLast(() -> target.write(bytes, offset, count));
        }
    }

    @Override
    public void print(@Nullable String text) throws IOException {
        Charset charset = response.printCharset();
        if (charset.equals(ISO_8859_1)) {
            super.print(text);
        } else {
            write(String.valueOf(text).getBytes(charset));
        }
    }

    @Override
    public void flush() throws IOException {
        response.flush(target::flush);
    }

    @Override
    public void close() throws IOException {
        response.close(target::close);
    }

    @Override
    public boolean isReady() {
        return target.isReady();
    }

    @Override
    public void setWriteListener(WriteListener listener) {
        target.setWriteListener(listener);
    }
}
