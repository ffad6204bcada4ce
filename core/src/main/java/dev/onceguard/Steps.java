package dev.onceguard;

import static java.lang.System.Logger.Level.WARNING;
import static java.util.Objects.requireNonNull;

import dev.onceguard.internal.runtime.Log;
import dev.onceguard.store.ResultTooLargeException;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.locks.ReentrantLock;
import org.jspecify.annotations.Nullable;

/** An operation's recovery points. They are stored as their tag, then a framed name and a framed result for each. */
final class Steps {

    /** A store rewrites the whole record for each, even if it is sent only the new one. */
    private static final int MAX_STEPS = 1000;

    private final Map<String, byte[]> results = new LinkedHashMap<>();

    /** Held across the write, or a step could be overwritten by an earlier one that reached the store later. */
    private final ReentrantLock lock = new ReentrantLock();

    /** All the steps in their stored form, of which the store is known to have the first {@code saved} bytes. */
    private byte[] encoded = {Results.STEPS};

    private int saved;
    private int resultBytes;

    /** The step whose write failed. */
    private @Nullable String unsaved;

    /** Returns null if the stored steps were erased or cannot be read. */
    static @Nullable Steps inherit(byte @Nullable [] stored) {
        Steps steps = new Steps();
        if (stored == null) {
            return steps;
        }
        if (stored.length == 0 || stored[0] != Results.STEPS) {
            return null;
        }
        List<byte[]> fields;
        try {
            fields = Bytes.unframe(ByteBuffer.wrap(stored, 1, stored.length - 1));
        } catch (IllegalArgumentException e) {
            return null;
        }
        for (int i = 0; i + 1 < fields.size(); i += 2) {
            steps.results.put(Bytes.text(fields.get(i)), fields.get(i + 1));
            steps.resultBytes += fields.get(i + 1).length - 1;
        }
        steps.encoded = stored;
        steps.saved = stored.length;
        return !fields.isEmpty() && fields.size() == 2 * steps.results.size() ? steps : null;
    }

    boolean isEmpty() {
        lock.lock();
        try {
            return results.isEmpty();
        } finally {
            lock.unlock();
        }
    }

    /** Returns the stored result of a step that has run, or null if it has yet to. */
    byte @Nullable [] find(Lease lease, String name) {
        lock.lock();
        try {
            // No step goes ahead on the strength of a result that a crash would lose.
            if (unsaved != null) {
                save(lease, unsaved);
            }
            byte[] result = results.get(name);
            if (result == null && results.size() >= MAX_STEPS) {
                throw new IllegalStateException(
                        "The step did not run: an operation has at most " + MAX_STEPS + " steps");
            }
            return result;
        } finally {
            lock.unlock();
        }
    }

    <T extends @Nullable Object> void add(Lease lease, String name, ResultCodec<T> codec, T value) {
        lock.lock();
        try {
            // Two threads may have run one step at once. The first result stands.
            if (!results.containsKey(name)) {
                append(
                        name,
                        Results.encode(codec, value, lease.call().settings().maxResultBytes() - resultBytes));
                unsaved = name;
            }
            if (unsaved != null) {
                save(lease, unsaved);
            }
        } finally {
            lock.unlock();
        }
    }

    private void save(Lease lease, String latest) {
        try {
            lease.saveSteps(encoded, saved);
        } catch (ResultTooLargeException e) {
            Log.write(WARNING, "A step of " + lease + " is not kept, and retries will get 410. " + e.getMessage());
            byte[] dropped = requireNonNull(results.remove(latest));
            resultBytes -= dropped.length - 1;
            encoded = Arrays.copyOf(encoded, encoded.length - frame(latest, dropped).length);
            append(latest, Results.unavailable());
            lease.saveSteps(encoded, saved);
        }
        saved = encoded.length;
        unsaved = null;
    }

    /** Into a new array, since a store may keep the one that it was given. */
    private void append(String name, byte[] result) {
        byte[] step = frame(name, result);
        encoded = ByteBuffer.allocate(encoded.length + step.length)
                .put(encoded)
                .put(step)
                .array();
        results.put(name, result);
        resultBytes += result.length - 1;
    }

    private static byte[] frame(String name, byte[] result) {
        return Bytes.frame(List.of(Bytes.utf8(name), result));
    }
}
