package dev.onceguard.servlet;

import java.io.IOException;
import java.io.OutputStreamWriter;
import java.io.PrintWriter;
import java.io.Writer;

/** Copies the text of a response on its way out, as the bytes that the container will make of it. */
final class RecordingWriter extends Writer {

    private final PrintWriter target;
    private final RecordingResponse response;
    private final Recording recording;
    private final Output output;
    private final Writer copy;

    RecordingWriter(PrintWriter target, RecordingResponse response, Recording recording, Output output)
            throws IOException {
        this.target = target;
        this.response = response;
        this.recording = recording;
        this.output = output;
        this.copy = new OutputStreamWriter(recording, response.getCharacterEncoding());
    }

    /** A writer tells of a client that has gone only when asked, and that is kept from it as a stream's exception is. */
    PrintWriter asPrintWriter() {
        return new PrintWriter(this) {
            @Override
            public boolean checkError() {
                boolean failed = super.checkError() || (!recording.isReplayable() && target.checkError());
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
            copy.write(text, offset, count);
            copy.flush();
        }
        if (!output.isOpen() || count == 0 || !recording.isFull()) {
            output.send(() -> target.write(text, offset, count));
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
