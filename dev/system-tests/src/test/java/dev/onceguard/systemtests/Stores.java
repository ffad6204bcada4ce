package dev.onceguard.systemtests;

import com.zaxxer.hikari.HikariConfig;
import com.zaxxer.hikari.HikariDataSource;
import dev.onceguard.jdbc.JdbcIdempotencyStore;
import dev.onceguard.redis.RedisIdempotencyStore;
import dev.onceguard.store.IdempotencyStore;
import java.time.Duration;
import redis.clients.jedis.RedisClient;

/** The one place where a child JVM turns a URL into a store. */
final class Stores {

    private Stores() {}

    /** The store lives as long as the JVM. A JDBC call fails once it has waited {@code patience} for a connection. */
    static IdempotencyStore open(String url, Duration patience) {
        if (url.startsWith("redis:")) {
            return RedisIdempotencyStore.create(RedisClient.create(url));
        }
        HikariConfig pool = new HikariConfig();
        pool.setJdbcUrl(url);
        pool.setMaximumPoolSize(Racer.THREADS);
        pool.setMinimumIdle(2);
        pool.setConnectionTimeout(patience.toMillis());
        pool.setInitializationFailTimeout(Duration.ofMinutes(1).toMillis());
        JdbcIdempotencyStore store = JdbcIdempotencyStore.create(new HikariDataSource(pool));
        store.migrate();
        return store;
    }
}
