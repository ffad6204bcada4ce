package dev.onceguard.redis;

import static java.util.stream.Collectors.groupingBy;
import static redis.clients.jedis.util.JedisClusterCRC16.getSlot;

import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.TreeMap;
import java.util.function.IntFunction;
import java.util.function.Supplier;
import redis.clients.jedis.CommandArguments;
import redis.clients.jedis.Connection;
import redis.clients.jedis.ConnectionPool;
import redis.clients.jedis.Pipeline;
import redis.clients.jedis.Protocol.Command;
import redis.clients.jedis.UnifiedJedis;
import redis.clients.jedis.exceptions.JedisException;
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
    private volatile NavigableMap<Integer, List<?>> addressByFirstSlot = new TreeMap<>();
    private volatile boolean slotsAreStale = true;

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
        awaitPrimaryOf(key);
        ConnectionPool pool = pools.get().get(redirection.getTargetNode().toString());
        return pool != null ? nodeOf(pool) : primaryOf(key);
    }

    @Override
    public void awaitPrimaryOf(byte[] key) {
        jedis.executeCommand(new CommandArguments(Command.EXISTS).key(key));
    }

    @Override
    public Collection<List<ScriptCall>> byPrimary(List<ScriptCall> calls) {
        NavigableMap<Integer, List<?>> known = slotsToGroupBy();
        return calls.stream()
                .collect(groupingBy(call -> known.headMap(getSlot(call.key()), true).descendingMap().values().stream()
                        .findFirst()))
                .values();
    }

    /** An old map will do: a call that reaches the wrong node is redirected. Asking the client would connect to each. */
    private NavigableMap<Integer, List<?>> slotsToGroupBy() {
        if (slotsAreStale) {
            try {
                readSlots();
            } catch (JedisException e) {
                if (addressByFirstSlot.isEmpty()) {
                    throw e;
                }
            }
        }
        return addressByFirstSlot;
    }

    @Override
    public void slotsMayHaveMoved() {
        slotsAreStale = true;
    }

    @Override
    public List<Node> primaries() {
        refresh.run();
        Map<Object, Node> byAddress = new HashMap<>();
        readSlots().forEach((firstSlot, address) -> byAddress.putIfAbsent(address, primaryOfSlot(firstSlot)));
        return List.copyOf(byAddress.values());
    }

    private NavigableMap<Integer, List<?>> readSlots() {
        NavigableMap<Integer, List<?>> slots = new TreeMap<>();
        for (Object entry : (List<?>) jedis.executeCommand(new CommandArguments(Command.CLUSTER).add("SLOTS"))) {
            List<?> range = (List<?>) SafeEncoder.encodeObject(entry);
            slots.put(Math.toIntExact((Long) range.get(0)), ((List<?>) range.get(2)).subList(0, 2));
        }
        addressByFirstSlot = slots;
        slotsAreStale = false;
        return slots;
    }

    @Override
    public List<Node> nodes() {
        return pools.get().values().stream().map(Cluster::nodeOf).toList();
    }

    @Override
    public void reconnect() {
        slotsMayHaveMoved();
        pools.get().values().forEach(ConnectionPool::clear);
        refresh.run();
    }

    private Node primaryOfSlot(int slot) {
        return () -> new Pipeline(connectionToSlot.apply(slot), true);
    }

    private static Node nodeOf(ConnectionPool pool) {
        return () -> new Pipeline(pool.getResource(), true);
    }
}
