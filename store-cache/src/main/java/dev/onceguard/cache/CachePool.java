package dev.onceguard.cache;

import java.time.Duration;
import java.util.Iterator;
import org.jspecify.annotations.Nullable;

/**
 * A cache for {@link LockedCacheStore} to keep its records in. It is called from many threads.
 *
 * <p>A get must see the latest put from any node, so a near cache or a lagging replica will not do. An entry that the
 * cache evicts or loses is a forgotten key, whose operation runs again.
 */
public interface CachePool {

    /** Returns the value, or null if there is none. A cache that cannot be reached throws, and never returns null. */
    byte @Nullable [] get(String key);

    /**
     * Stores the value, or throws.
     *
     * @param timeToLive the least time to keep it from now, in whole seconds. Longer does no harm.
     */
    void put(String key, byte[] value, Duration timeToLive);

    /** Removes the value if there is one. */
    void remove(String key);

    /**
     * Lists the cache's keys while others go on changing it. Optional: the default throws, and the store can then neither
     * list nor erase records, and leaves the purge to the cache.
     */
    default Iterator<String> keys() {
        throw new UnsupportedOperationException(getClass().getName() + " cannot list its keys");
    }
}
