package dev.onceguard.cache;

import static java.util.Objects.requireNonNull;

import java.time.Duration;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.Lock;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * A lock per key, shared by all who share the cache. {@link LockedCacheStore} holds one for a get and a put, on one
 * thread, and never while an operation runs.
 *
 * <p>The store is only as atomic as its lock: one that expires under a paused holder lets that holder overwrite a newer
 * record.
 */
@FunctionalInterface
public interface KeyLock {

    /**
     * Takes the key's lock.
     *
     * @param wait how long to wait for it, which may be zero
     * @return what releases the lock, or null if it was not had in time
     */
    @Nullable
    AutoCloseable tryLock(String key, Duration wait) throws InterruptedException;

    /** Returns new locks that exclude only the threads of this JVM that use the returned object. */
    static KeyLock inProcess() {
        return new InProcessKeyLock();
    }

    /** Adapts any source of named locks, such as a distributed lock's client. */
    static KeyLock of(Function<String, ? extends Lock> locks) {
        requireNonNull(locks, "locks");
        return (key, wait) -> {
            Lock lock = locks.apply(key);
            return lock.tryLock(wait.toNanos(), TimeUnit.NANOSECONDS) ? lock::unlock : null;
        };
    }
}
