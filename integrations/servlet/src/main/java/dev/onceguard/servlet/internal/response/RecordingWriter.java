package dev.onceguard.servlet.internal.response;

import dev.onceguard.http.internal.format.Marks;
import dev.onceguard.servlet.internal.Containers;
import java.io.IOException;
import java.io.OutputStreamWriter;
import java.io.PrintWriter;
import java.io.Writer;
import java.nio.charset.Charset;
import java.util.List;

/** Copies the text of a response on its way out, as the bytes that the container will make of it. */
final class RecordingWriter extends Writer {

    private final PrintWriter target;
    private final RecordingResponse response;
    private final Output output;
    private final Writer copy;
    private final boolean replacesEachSurrogate;

    RecordingWriter(PrintWriter target, RecordingResponse response) {
        this.target = target;
        this.response = response;
        this.output = response.output;
        Charset charset = Charset.forName(response.getCharacterEncoding());
        this.copy = new OutputStreamWriter(response.recording, charset);
        this.replacesEachSurrogate = Containers.replacesEachSurrogate(response.request, charset);
        response.recording.mark(Marks.WRITER, List.of(charset.name()));
    }

    /** A writer tells of a client that has gone only when asked, and that is kept from it as a stream's exception is. */
    PrintWriter asPrintWriter() {
        return new PrintWriter(this) {
            @Override
            @SuppressWarnings("AnnotateFormatMethod") // The annotation would be a dependency.
            public PrintWriter format(String format, Object... arguments) {
                return format(Containers.formatLocale(response.request, response), format, arguments);
            }

            @Override
            public boolean checkError() {
                boolean failed = super.checkError() || (!response.recording.isReplayable() && target.checkError());
                if (failed) {
                    output.abandon();
                }
                return failed;
            }
        };
    }

    @Override
    public void write(char[] text, int offset, int count) throws IOException {
        if (output.isOpen()) {
            if (replacesEachSurrogate) {
                for (int i = offset; i < offset + count; i++) {
                    copy.write(Character.isSurrogate(text[i]) ? '?' : text[i]);
                }
            } else {
                copy.write(text, offset, count);
            }
            copy.flush();
        }
        if (!output.isOpen() || count == 0 || !response.recording.isFull()) {
            output.send(() -> target.write(text, offset, count));
            response.wrote();
            return;
        }
        int kept = count > 1 && Character.isLowSurrogate(text[offset + count - 1]) ? 2 : 1;
        String last = new String(text, offset + count - kept, kept);
        output.send(() -> target.write(text, offset, count - kept));
        output.hold(() -> target.write(last));
    }

    @Override
    public void flush() throws IOException {
        response.flush(target::flush);
    }

    @Override
    public void close() throws IOException {
        response.close(target::close);
    }
}
