package dev.onceguard;

import static java.lang.System.Logger.Level.WARNING;

import dev.onceguard.store.ResultTooLargeException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.locks.ReentrantLock;
import org.jspecify.annotations.Nullable;

/** An operation's recovery points. They are stored as their tag, then a framed name and a framed result for each. */
final class Steps {

    /** Each step writes all the steps again. */
    private static final int MAX_STEPS = 1000;

    private final Map<String, byte[]> results = new LinkedHashMap<>();

    /** Held across the write, or a step could be overwritten by an earlier one that reached the store later. */
    private final ReentrantLock lock = new ReentrantLock();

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
        }
        return !fields.isEmpty() && fields.size() == 2 * steps.results.size() ? steps : null;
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
            int used = results.values().stream()
                    .mapToInt(result -> result.length - 1)
                    .sum();
            results.put(
                    name, Results.encode(codec, value, lease.call().settings().maxResultBytes() - used));
            save(lease, name);
        } finally {
            lock.unlock();
        }
    }

    private void save(Lease lease, String latest) {
        unsaved = latest;
        try {
            lease.saveSteps(encode());
        } catch (ResultTooLargeException e) {
            Log.write(WARNING, "A step of " + lease + " is not kept, and retries will get 410. " + e.getMessage());
            results.put(latest, Results.unavailable());
            lease.saveSteps(encode());
        }
        unsaved = null;
    }

    private byte[] encode() {
        List<byte[]> fields = new ArrayList<>();
        results.forEach((name, result) -> fields.addAll(List.of(Bytes.utf8(name), result)));
        return Results.tagged(Results.STEPS, Bytes.frame(fields));
    }
}
