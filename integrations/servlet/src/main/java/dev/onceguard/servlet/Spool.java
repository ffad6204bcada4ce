package dev.onceguard.servlet;

import java.io.BufferedInputStream;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.util.Arrays;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * The bytes of one body: in memory while the {@link MemoryBudget} lasts, and then in a file. The content is always the file's
 * bytes followed by the buffer's, so a write to the disk that fails loses nothing. Thread-safe.
 */
final class Spool implements AutoCloseable {

    /** A body up to this size is neither counted nor spilled. A container's own buffers for a request are larger. */
    static final int SMALL = 16 << 10;

    private static final byte[] EMPTY = {};

    private final BodyStorage storage;
    private final int expectedSize;
    private byte[] buffer = EMPTY;
    private int inBuffer;
    private int inFile;
    private int charged;
    private @Nullable SpillFile file;
    private boolean diskFailed;
    private boolean closed;

    /** {@code expectedSize} only saves copies, and is negative if it is not known. */
    Spool(BodyStorage storage, int expectedSize) {
        this.storage = storage;
        this.expectedSize = expectedSize;
    }

    synchronized int size() {
        return inFile + inBuffer;
    }

    boolean isSmall() {
        return size() <= SMALL;
    }

    /** Throws if there is room neither in the budget nor on the disk. */
    synchronized void append(byte[] bytes, int offset, int count) throws IOException {
        for (int done = 0; done < count && !closed; ) {
            if (inBuffer == buffer.length && (file != null || !tryToGrow(count - done))) {
                spill();
            }
            done += fill(bytes, offset + done, count - done);
        }
    }

    /** For the answer of an operation that has run, which is worth more than the budget. */
    synchronized void appendEvenIfDiskIsFull(byte[] bytes, int offset, int count) {
        if (closed) {
            return;
        }
        int before = size();
        if (!diskFailed) {
            try {
                append(bytes, offset, count);
                return;
            } catch (IOException e) {
                diskFailed = true;
                storage.reportFailure("a response stays in memory", e);
            }
        }
        int done = size() - before;
        if (count - done > buffer.length - inBuffer) {
            int capacity = capacityFor(count - done);
            storage.memory().overdraw(capacity);
            resize(capacity, capacity);
        }
        fill(bytes, offset + done, count - done);
    }

    private int fill(byte[] bytes, int offset, int count) {
        int fitting = Math.min(count, buffer.length - inBuffer);
        System.arraycopy(bytes, offset, buffer, inBuffer, fitting);
        inBuffer += fitting;
        return fitting;
    }

    private boolean tryToGrow(int more) {
        int capacity = capacityFor(more);
        int charge = capacity <= SMALL ? 0 : capacity;
        if (charge > 0 && !storage.memory().tryTake(charge)) {
            return false;
        }
        resize(capacity, charge);
        return true;
    }

    private int capacityFor(int more) {
        int needed = inBuffer + more;
        // A client gets no more than SMALL for a length that it has only announced.
        int wanted = expectedSize >= needed ? expectedSize : Math.max(needed, 2 * buffer.length);
        return needed <= SMALL ? Math.min(wanted, SMALL) : wanted;
    }

    private void resize(int capacity, int charge) {
        int earlier = charged;
        charged += charge;
        buffer = Arrays.copyOf(buffer, capacity);
        giveBack(earlier);
    }

    private void giveBack(int bytes) {
        if (bytes > 0) {
            charged -= bytes;
            storage.memory().giveBack(bytes);
        }
    }

    private void spill() throws IOException {
        if (file == null) {
            file = storage.newFile();
        }
        file.write(inFile, buffer, inBuffer);
        inFile += inBuffer;
        inBuffer = 0;
        if (buffer.length != SMALL) {
            resize(SMALL, 0);
        }
    }

    /** Returns all the bytes, perhaps without a copy. Unless they are few, the caller needs {@link WorkingMemory}. */
    synchronized byte[] toArray() throws IOException {
        if (inFile == 0 && inBuffer == buffer.length) {
            return buffer;
        }
        byte[] all = new byte[size()];
        read(0, all, 0, all.length);
        return all;
    }

    synchronized InputStream open() {
        return inFile == 0 ? new ByteArrayInputStream(buffer, 0, inBuffer) : new BufferedInputStream(new Cursor());
    }

    private synchronized void read(int position, byte[] bytes, int offset, int count) throws IOException {
        int fromFile = Math.max(0, Math.min(count, inFile - position));
        if (fromFile > 0) {
            if (file == null) {
                throw new IOException("The request has ended, and its body is gone");
            }
            file.readFully(position, bytes, offset, fromFile);
        }
        if (count > fromFile) {
            System.arraycopy(buffer, position + fromFile - inFile, bytes, offset + fromFile, count - fromFile);
        }
    }

    /** What is in memory stays readable, and goes with the last reference to it. */
    @Override
    public synchronized void close() {
        closed = true;
        giveBack(charged);
        if (file != null) {
            file.close();
            file = null;
        }
    }

    private final class Cursor extends InputStream {
        private int position;

        @Override
        public int read() throws IOException {
            byte[] one = new byte[1];
            return read(one, 0, 1) < 0 ? -1 : one[0] & 0xff;
        }

        @Override
        public int read(byte[] bytes, int offset, int most) throws IOException {
            Objects.checkFromIndexSize(offset, most, bytes.length);
            int count = Math.min(most, available());
            Spool.this.read(position, bytes, offset, count);
            position += count;
            return count == 0 && most > 0 ? -1 : count;
        }

        @Override
        public int available() {
            return size() - position;
        }
    }
}
