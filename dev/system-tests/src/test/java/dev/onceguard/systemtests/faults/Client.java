package dev.onceguard.systemtests.faults;

import dev.onceguard.store.IdempotencyStore;

/** An application's way to the server: one pool, which it shares with its store. */
interface Client extends AutoCloseable {

    static Client open(String url) {
        return url.startsWith("redis:") ? new ValkeyClient(url) : new DatabaseClient(url);
    }

    IdempotencyStore store();

    int poolSize();

    /** Takes a connection from the pool. */
    AutoCloseable borrow() throws Exception;

    /** Makes one write on a connection outside the pool, or throws. For one thread only. */
    void probe() throws Exception;

    /** Closes the pool. */
    @Override
    void close();
}
