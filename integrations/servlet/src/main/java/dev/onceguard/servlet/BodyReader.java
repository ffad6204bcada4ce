package dev.onceguard.servlet;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.util.Objects.requireNonNullElse;

import jakarta.servlet.http.HttpServletRequest;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.OutputStreamWriter;
import java.io.Reader;
import java.io.Writer;
import org.jspecify.annotations.Nullable;

/** Moves a body from the container to a {@link Spool}. */
final class BodyReader extends OutputStream {

    private final long limit;
    private final Spool content;
    private long received;
    private @Nullable IOException diskFailure;

    private BodyReader(long limit, Spool content) {
        this.limit = limit;
        this.content = content;
    }

    /** The caller closes the result. An {@link IOException} is the client's or the container's. The disk's is a refusal. */
    static Spool read(HttpServletRequest request, long limit, MemoryBudget budget) throws IOException, Refusal {
        Spool content = new Spool(budget, () -> Containers.tempDirectory(request), request.getContentLength());
        try {
            BodyReader reader = new BodyReader(limit, content);
            reader.readAll(request);
            checkSize(reader.received, limit);
            if (reader.diskFailure != null) {
                Log.LOGGER.log(
                        System.Logger.Level.WARNING,
                        "A request is refused with 503, since its body could not be written to "
                                + Containers.tempDirectory(request)
                                + ". Free space there, or give the container another temporary directory.",
                        reader.diskFailure);
                throw Problem.noRoom();
            }
            return content;
        } catch (Throwable e) {
            content.close();
            throw e;
        }
    }

    static void checkSize(long size, long limit) throws Refusal {
        if (size > limit) {
            throw Problem.BODY_TOO_LARGE.because("The limit is " + limit + " bytes.");
        }
    }

    private void readAll(HttpServletRequest request) throws IOException {
        InputStream stream;
        try {
            stream = request.getInputStream();
        } catch (IllegalStateException readerTaken) {
            readText(request.getReader(), requireNonNullElse(request.getCharacterEncoding(), ISO_8859_1.name()));
            return;
        }
        // readNBytes() ends with a read of no bytes, for which Tomcat waits on the client.
        byte[] buffer = new byte[4096];
        for (int count; received <= limit && (count = stream.read(buffer)) >= 0; ) {
            write(buffer, 0, count);
        }
    }

    private void readText(Reader reader, String charset) throws IOException {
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
