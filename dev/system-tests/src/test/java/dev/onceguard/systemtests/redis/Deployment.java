package dev.onceguard.systemtests.redis;

import dev.onceguard.testservers.RedisProgram;
import dev.onceguard.testservers.Sentinel;
import dev.onceguard.testservers.Valkey;
import dev.onceguard.testservers.ValkeyCluster;
import java.util.List;

/** The servers on which each client has to keep the contract. */
enum Deployment {
    VALKEY,
    OLDEST_REDIS,
    REDIS_8_UNDER_SENTINEL,
    VALKEY_CLUSTER;

    record Running(Endpoint endpoint, List<Valkey> primaries, Runnable stop) implements AutoCloseable {
        @Override
        public void close() {
            stop.run();
        }
    }

    Running start() {
        return switch (this) {
            case VALKEY -> alone(Valkey.start());
            case OLDEST_REDIS -> alone(Valkey.start(RedisProgram.REDIS_6_2));
            case REDIS_8_UNDER_SENTINEL -> watched(Valkey.start(RedisProgram.REDIS_8));
            case VALKEY_CLUSTER -> {
                ValkeyCluster cluster = ValkeyCluster.start(3, 0);
                yield new Running(Endpoint.of(cluster), cluster.primaries(), cluster::close);
            }
        };
    }

    private static Running alone(Valkey server) {
        return new Running(Endpoint.of(server), List.of(server), server::close);
    }

    private static Running watched(Valkey primary) {
        Valkey replica = Valkey.replicaOf(primary);
        Sentinel sentinel = Sentinel.watching(primary);
        return new Running(Endpoint.of(sentinel), List.of(primary), () -> {
            sentinel.close();
            replica.close();
            primary.close();
        });
    }
}
