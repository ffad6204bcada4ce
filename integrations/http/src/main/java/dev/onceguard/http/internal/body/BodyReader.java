package dev.onceguard.http.internal.body;

import dev.onceguard.http.HttpRules;
import dev.onceguard.http.Refusal;
import dev.onceguard.internal.Log;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.OutputStreamWriter;
import java.io.Reader;
import java.io.Writer;
import org.jspecify.annotations.Nullable;

/** Moves a body from the server to a {@link Spool}, which the caller closes. */
public final class BodyReader extends OutputStream {

    private final HttpRules rules;
    private final long limit;
    private final Spool content;
    private long received;
    private @Nullable IOException diskFailure;

    public BodyReader(HttpRules rules, Spool content) {
        this.rules = rules;
        this.limit = rules.maxRequestBytes();
        this.content = content;
    }

    /** Called at the end. An {@link IOException} before that is the client's or the server's. The disk's is a refusal. */
    public void check() throws Refusal {
        rules.checkSize(received);
        if (diskFailure != null) {
            Log.write(
                    System.Logger.Level.WARNING,
                    "A request is refused with 503, since its body could not be written to " + content.directory.get()
                            + ". Free space there, or give the container another temporary directory.",
                    diskFailure);
            throw Refusal.noRoom();
        }
    }

    public void readBytes(InputStream stream) throws IOException {
        // readNBytes() ends with a read of no bytes, for which Tomcat waits on the client.
        byte[] buffer = new byte[4096];
        for (int count; received <= limit && (count = stream.read(buffer)) >= 0; ) {
            write(buffer, 0, count);
        }
    }

    public void readText(Reader reader, String charset) throws IOException {
        try (Writer encoder = new OutputStreamWriter(this, charset)) {
            char[] buffer = new char[4096];
            for (int count; received <= limit && (count = reader.read(buffer)) >= 0; ) {
                encoder.write(buffer, 0, count);
                encoder.flush();
            }
        }
    }

    @Override
    public void write(int b) {
        write(new byte[] {(byte) b}, 0, 1);
    }

    /** After the disk fails, the rest is read and dropped: a client that is cut off while it sends never sees the 503. */
    @Override
    public void write(byte[] bytes, int offset, int count) {
        received += count;
        if (received <= limit && diskFailure == null) {
            try {
                content.append(bytes, offset, count);
            } catch (IOException e) {
                diskFailure = e;
                content.close();
            }
        }
    }
}
