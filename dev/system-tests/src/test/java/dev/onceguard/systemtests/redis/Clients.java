package dev.onceguard.systemtests.redis;

import java.util.EnumMap;
import java.util.Map;
import java.util.function.BiConsumer;

/** One client of each library on the same servers, so that all go through one failover. */
public final class Clients implements AutoCloseable {

    private final Map<RedisLibrary, ConnectedClient> clients = new EnumMap<>(RedisLibrary.class);

    public Clients(Endpoint endpoint) {
        for (RedisLibrary library : RedisLibrary.values()) {
            clients.put(library, library.connect(endpoint));
        }
    }

    public ConnectedClient of(RedisLibrary library) {
        return clients.get(library);
    }

    public void forEach(BiConsumer<RedisLibrary, ConnectedClient> action) {
        clients.forEach(action);
    }

    @Override
    public void close() {
        clients.values().forEach(ConnectedClient::close);
    }
}
