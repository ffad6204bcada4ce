package dev.onceguard.systemtests;

import com.mongodb.ConnectionString;
import com.mongodb.client.MongoClients;
import com.zaxxer.hikari.HikariConfig;
import com.zaxxer.hikari.HikariDataSource;
import dev.onceguard.jdbc.JdbcIdempotencyStore;
import dev.onceguard.mongodb.MongoIdempotencyStore;
import dev.onceguard.store.IdempotencyStore;
import dev.onceguard.systemtests.redis.Endpoint;
import dev.onceguard.systemtests.redis.RedisLibrary;
import dev.onceguard.testservers.Valkey;
import java.time.Duration;

/** The one place where a child JVM turns a URL into a store. */
final class Stores {

    private static final String REDIS = "redis:";

    private Stores() {}

    static String urlOf(Valkey server, RedisLibrary library) {
        return REDIS + library + ":" + server.address().getPort();
    }

    /** The store lives as long as the JVM. A JDBC call fails once it has waited {@code patience} for a connection. */
    static IdempotencyStore open(String url, Duration patience) {
        if (url.startsWith(REDIS)) {
            String[] parts = url.split(":", -1);
            return RedisLibrary.valueOf(parts[1])
                    .connect(new Endpoint(Endpoint.Kind.SERVER, Integer.parseInt(parts[2])))
                    .store();
        }
        if (url.startsWith("mongodb:")) {
            return MongoIdempotencyStore.create(
                    MongoClients.create(url).getDatabase(new ConnectionString(url).getDatabase()));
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
