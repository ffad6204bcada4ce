package dev.onceguard.http.internal.body;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.onceguard.http.internal.format.Form;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.charset.Charset;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** The bytes of one body: all in memory if the budget has room, or else all in a file. Thread-safe. */
public final class Spool implements AutoCloseable {

    /** A body up to this size is neither counted nor spilled. A container's own buffers for a request are as large. */
    public static final int SMALL = 16 << 10;

    /** The heap that is left for bodies while their requests last, in all entry points. Nobody waits for it. */
    public static final AtomicLong SHARED_BUDGET =
            new AtomicLong(Runtime.getRuntime().maxMemory() / 16);

    private static final byte[] EMPTY = {};

    private final AtomicLong budget;
    final Supplier<Path> directory;
    private final int expectedSize;
    private byte[] buffer = EMPTY;
    private int size;
    private int charged;
    private @Nullable SpillFile file;

    /** {@code expectedSize} only saves copies, and is negative if it is not known. */
    public Spool(AtomicLong budget, Supplier<Path> directory, int expectedSize) {
        this.budget = budget;
        this.directory = directory;
        this.expectedSize = expectedSize;
    }

    public static Spool empty() {
        return new Spool(SHARED_BUDGET, () -> Path.of(""), 0);
    }

    public synchronized int size() {
        return size;
    }

    public boolean isSmall() {
        return size() <= SMALL;
    }

    /** Throws if there is room neither in the budget nor on the disk. Nothing is appended once reading has begun. */
    synchronized void append(byte[] bytes, int offset, int count) throws IOException {
        if (file == null && size + count > buffer.length && !tryToGrow(size + count)) {
            file = SpillFile.createIn(directory.get());
            file.append(buffer, 0, size);
            buffer = EMPTY;
            giveBack();
        }
        if (file == null) {
            System.arraycopy(bytes, offset, buffer, size, count);
        } else {
            file.append(bytes, offset, count);
        }
        size += count;
    }

    private boolean tryToGrow(int needed) {
        int wanted = expectedSize >= needed ? expectedSize : Math.max(needed, 2 * buffer.length);
        if (needed <= SMALL) {
            // A client gets no more than this for a length that it has only announced.
            buffer = Arrays.copyOf(buffer, Math.min(wanted, SMALL));
            return true;
        }
        int more = wanted - charged;
        if (budget.getAndUpdate(left -> left >= more ? left - more : left) < more) {
            return false;
        }
        charged = wanted;
        buffer = Arrays.copyOf(buffer, wanted);
        return true;
    }

    private void giveBack() {
        if (charged > 0) {
            budget.addAndGet(charged);
            charged = 0;
        }
    }

    /** Returns all the bytes, perhaps without a copy. Unless they are few, the caller needs {@link WorkingMemory}. */
    public synchronized byte[] toArray() throws IOException {
        if (file == null) {
            return size == buffer.length ? buffer : Arrays.copyOf(buffer, size);
        }
        byte[] all = new byte[size];
        file.readFully(0, all, 0, size);
        return all;
    }

    public Map<String, List<String>> toFields(Charset charset, boolean strict) {
        try {
            return Form.parse(new String(toArray(), ISO_8859_1), charset, strict);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    public synchronized InputStream open() {
        return file == null ? new ByteArrayInputStream(buffer, 0, size) : file.open(size);
    }

    /** What is in memory stays readable, and goes with the last reference to it. */
    @Override
    public synchronized void close() {
        giveBack();
        if (file != null) {
            file.close();
        }
    }
}
