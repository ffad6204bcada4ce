package dev.onceguard.redis;

import static java.util.stream.Collectors.groupingBy;
import static redis.clients.jedis.util.JedisClusterCRC16.getSlot;

import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.IntFunction;
import java.util.function.Supplier;
import redis.clients.jedis.CommandArguments;
import redis.clients.jedis.Connection;
import redis.clients.jedis.ConnectionPool;
import redis.clients.jedis.HostAndPort;
import redis.clients.jedis.Pipeline;
import redis.clients.jedis.Protocol.Command;
import redis.clients.jedis.UnifiedJedis;
import redis.clients.jedis.exceptions.JedisRedirectionException;
import redis.clients.jedis.util.SafeEncoder;

/**
 * A cluster, reached one connection at a time.
 *
 * <p>Jedis's own cluster pipeline will not do. It only logs a broken connection, follows no redirection, and holds a
 * connection to each node at once, so that batches can deadlock on their pools.
 */
final class Cluster implements Topology {

    private final UnifiedJedis jedis;
    private final IntFunction<Connection> connectionToSlot;
    private final Supplier<Map<String, ConnectionPool>> pools;
    private final Runnable refresh;

    /** Takes methods, because the two cluster clients of Jedis share no type that declares them. */
    Cluster(
            UnifiedJedis jedis,
            IntFunction<Connection> connectionToSlot,
            Supplier<Map<String, ConnectionPool>> pools,
            Runnable refresh) {
        this.jedis = jedis;
        this.connectionToSlot = connectionToSlot;
        this.pools = pools;
        this.refresh = refresh;
    }

    @Override
    public Node primaryOf(byte[] key) {
        return primaryOfSlot(getSlot(key));
    }

    @Override
    public Node follow(JedisRedirectionException redirection, byte[] key) {
        // By meeting the redirection itself, the client updates its slots and opens a pool for a node that is new.
        jedis.executeCommand(new CommandArguments(Command.EXISTS).key(key));
        ConnectionPool pool = pools.get().get(redirection.getTargetNode().toString());
        return pool != null ? nodeOf(pool) : primaryOf(key);
    }

    @Override
    public Collection<List<ScriptCall>> byPrimary(List<ScriptCall> calls) {
        return calls.stream().collect(groupingBy(call -> addressOf(call.key()))).values();
    }

    @Override
    public List<Node> primaries() {
        refresh.run();
        Map<Object, Node> byAddress = new HashMap<>();
        for (Object entry : (List<?>) jedis.executeCommand(new CommandArguments(Command.CLUSTER).add("SLOTS"))) {
            List<?> range = (List<?>) SafeEncoder.encodeObject(entry);
            int firstSlot = Math.toIntExact((Long) range.get(0));
            List<?> hostAndPort = ((List<?>) range.get(2)).subList(0, 2);
            byAddress.putIfAbsent(hostAndPort, primaryOfSlot(firstSlot));
        }
        return List.copyOf(byAddress.values());
    }

    @Override
    public List<Node> nodes() {
        return pools.get().values().stream().map(Cluster::nodeOf).toList();
    }

    @Override
    public void reconnect() {
        pools.get().values().forEach(ConnectionPool::clear);
        refresh.run();
    }

    /** The client shows its map of slots only by lending a connection. */
    private HostAndPort addressOf(byte[] key) {
        try (Connection connection = connectionToSlot.apply(getSlot(key))) {
            return connection.getHostAndPort();
        }
    }

    private Node primaryOfSlot(int slot) {
        return () -> new Pipeline(connectionToSlot.apply(slot), true);
    }

    private static Node nodeOf(ConnectionPool pool) {
        return () -> new Pipeline(pool.getResource(), true);
    }
}
