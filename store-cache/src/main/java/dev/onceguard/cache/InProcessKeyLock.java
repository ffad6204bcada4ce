package dev.onceguard.cache;

import java.time.Duration;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** One entry per held key. Stripes would let a slow call on one key hold up others. */
final class InProcessKeyLock implements KeyLock {

    private final Map<String, CountDownLatch> held = new ConcurrentHashMap<>();

    @Override
    public @Nullable AutoCloseable tryLock(String key, Duration wait) throws InterruptedException {
        long deadline = System.nanoTime() + wait.toNanos();
        CountDownLatch released = new CountDownLatch(1);
        for (CountDownLatch other; (other = held.putIfAbsent(key, released)) != null; ) {
            long left = deadline - System.nanoTime();
            if (left <= 0 || !other.await(left, TimeUnit.NANOSECONDS)) {
                return null;
            }
        }
        return () -> {
            held.remove(key, released);
            released.countDown();
        };
    }
}
