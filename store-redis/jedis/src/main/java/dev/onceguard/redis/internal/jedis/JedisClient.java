package dev.onceguard.redis.internal.jedis;

import dev.onceguard.redis.internal.client.Client;
import dev.onceguard.redis.internal.client.Command;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import redis.clients.jedis.CommandArguments;
import redis.clients.jedis.JedisCluster;
import redis.clients.jedis.RedisClusterClient;
import redis.clients.jedis.UnifiedJedis;
import redis.clients.jedis.exceptions.JedisConnectionException;
import redis.clients.jedis.exceptions.JedisException;

/** The adapter's entry, and the translation to and from the types of Jedis. */
public abstract class JedisClient implements Client {

    @SuppressWarnings("deprecation") // JedisCluster is still what many applications have.
    public static Client of(UnifiedJedis jedis) {
        if (jedis instanceof RedisClusterClient client) {
            return new ClusterClient(jedis, client::getClusterNodes, client::refreshClusterTopology);
        }
        if (jedis instanceof JedisCluster client) {
            return new ClusterClient(jedis, client::getClusterNodes, client::refreshClusterTopology);
        }
        return new SinglePrimaryClient(jedis);
    }

    @Override
    public boolean isConnectionFailure(RuntimeException failure) {
        return failure instanceof JedisConnectionException;
    }

    static CommandArguments arguments(Command command) {
        List<byte[]> words = command.words();
        CommandArguments arguments = new CommandArguments(() -> words.get(0));
        words.subList(1, words.size()).forEach(arguments::add);
        return arguments;
    }

    /** Under RESP3, Jedis reads a map as a list of entries. */
    static Object flat(Object reply) {
        if (reply instanceof List<?> list && !list.isEmpty() && list.get(0) instanceof Map.Entry) {
            return list.stream()
                    .map(Map.Entry.class::cast)
                    .flatMap(each -> Stream.of(each.getKey(), each.getValue()))
                    .toList();
        }
        return reply;
    }

    static JedisException interrupted(InterruptedException cause) {
        Thread.currentThread().interrupt();
        return new JedisException("Interrupted while waiting for Redis", cause);
    }
}
