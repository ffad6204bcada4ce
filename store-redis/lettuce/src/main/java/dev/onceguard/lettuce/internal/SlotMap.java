package dev.onceguard.lettuce.internal;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.lettuce.core.RedisException;
import io.lettuce.core.cluster.SlotHash;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Set;
import java.util.TreeMap;

/**
 * Which node of a cluster serves which keys.
 *
 * @param nodes the primaries and their replicas
 */
record SlotMap(NavigableMap<Integer, Address> primaryByFirstSlot, Set<Address> nodes) {

    /** Reads the reply to CLUSTER SLOTS: for each range its first and last slot, its primary, and its replicas. */
    static SlotMap of(Object reply, Address sender) {
        if (reply instanceof RedisException error) {
            throw error;
        }
        SlotMap slots = new SlotMap(new TreeMap<>(), new HashSet<>());
        for (Object entry : (List<?>) reply) {
            List<?> range = (List<?>) entry;
            slots.primaryByFirstSlot.put(Math.toIntExact((Long) range.get(0)), addressOf(range.get(2), sender));
            range.subList(2, range.size()).forEach(node -> slots.nodes.add(addressOf(node, sender)));
        }
        if (slots.nodes.isEmpty()) {
            throw new RedisException("No node of the cluster serves a slot");
        }
        return slots;
    }

    /** A slot that nobody serves goes to any node, which says so. */
    Address primaryOf(byte[] key) {
        Map.Entry<Integer, Address> range = primaryByFirstSlot.floorEntry(SlotHash.getSlot(key));
        return (range != null ? range : primaryByFirstSlot.firstEntry()).getValue();
    }

    List<Address> primaries() {
        return primaryByFirstSlot.values().stream().distinct().toList();
    }

    private static Address addressOf(Object node, Address sender) {
        List<?> parts = (List<?>) node;
        String host = parts.get(0) instanceof byte[] name ? new String(name, UTF_8) : "";
        return sender.peer(host, Math.toIntExact((Long) parts.get(1)));
    }
}
