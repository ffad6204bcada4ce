package dev.onceguard.redis;

import static dev.onceguard.redis.Fixtures.clientOf;

import dev.onceguard.testservers.Valkey;
import java.util.List;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import redis.clients.jedis.RedisClient;
import redis.clients.jedis.UnifiedJedis;

class SingleServerContractTest extends RedisContract {

    @AutoClose
    private static Valkey server;

    @AutoClose
    private final RedisClient client = clientOf(server);

    @BeforeAll
    static void startServer() {
        server = Valkey.start();
    }

    @Override
    List<Valkey> primaries() {
        return List.of(server);
    }

    @Override
    UnifiedJedis client() {
        return client;
    }
}
