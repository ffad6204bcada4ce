package dev.onceguard.systemtests;

import dev.onceguard.cache.CachePool;
import java.time.Duration;
import java.util.Iterator;
import java.util.Map;

/** A cache whose bytes a test can set. */
record MapPool(Map<String, byte[]> entries) implements CachePool {

    @Override
    public byte[] get(String key) {
        return entries.get(key);
    }

    @Override
    public void put(String key, byte[] value, Duration timeToLive) {
        entries.put(key, value);
    }

    @Override
    public Iterator<String> keys() {
        return entries.keySet().iterator();
    }

    @Override
    public void remove(String key) {
        entries.remove(key);
    }
}
