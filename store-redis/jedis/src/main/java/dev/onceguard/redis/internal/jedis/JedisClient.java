package dev.onceguard.redis.internal.jedis;

import dev.onceguard.redis.internal.client.Client;
import dev.onceguard.redis.internal.client.Command;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import redis.clients.jedis.CommandArguments;
import redis.clients.jedis.UnifiedJedis;
import redis.clients.jedis.exceptions.JedisConnectionException;
import redis.clients.jedis.exceptions.JedisException;
import redis.clients.jedis.providers.ClusterConnectionProvider;
import redis.clients.jedis.providers.ConnectionProvider;

/** The adapter's entry, and the translation to and from the types of Jedis. */
public abstract class JedisClient implements Client {

    public static Client of(UnifiedJedis jedis) {
        ConnectionProvider provider = JedisVersions.providerOf(jedis);
        if (JedisVersions.shardsByItself(provider)) {
            throw new IllegalArgumentException("A JedisSharding spreads keys by its list of servers, and would lose"
                    + " records when that changes. Give the store a client of one server, or of a cluster.");
        }
        return provider instanceof ClusterConnectionProvider cluster
                ? new ClusterClient(jedis, cluster)
                : new SinglePrimaryClient(jedis, provider);
    }

    /** Whether the client turns to another database when its own fails. */
    public static boolean switchesDatabases(UnifiedJedis jedis) {
        return JedisVersions.switchesDatabases(JedisVersions.providerOf(jedis));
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
