package dev.onceguard.systemtests.faults;

import dev.onceguard.redis.RedisIdempotencyStore;
import dev.onceguard.store.IdempotencyStore;
import redis.clients.jedis.RedisClient;

/** A Jedis client with its default settings. */
final class ValkeyClient implements Client {

    private final RedisClient client;
    private final RedisClient probing;
    private final IdempotencyStore store;

    ValkeyClient(String url) {
        client = RedisClient.create(url);
        probing = RedisClient.create(url);
        store = RedisIdempotencyStore.create(client);
    }

    @Override
    public IdempotencyStore store() {
        return store;
    }

    @Override
    public int poolSize() {
        return client.getPool().getMaxTotal();
    }

    @Override
    public AutoCloseable borrow() {
        return client.getPool().getResource();
    }

    @Override
    public void probe() {
        probing.incr("probes");
    }

    @Override
    public void close() {
        client.close();
    }
}
