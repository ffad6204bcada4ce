package dev.onceguard.lettuce.internal;

import io.lettuce.core.RedisException;
import io.lettuce.core.RedisURI;
import io.lettuce.core.api.StatefulRedisConnection;
import io.lettuce.core.cluster.RedisClusterClient;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.net.SocketAddress;

/**
 * Connects to one node of a cluster, with the client's credentials, TLS and options, until the client is shut down.
 *
 * <p>Lettuce does not publish the method for that, and nothing that it publishes will do. A second client cannot learn the
 * credentials. The node connections of a cluster connection cannot be replaced one by one, pass their commands on to other nodes
 * when they close, and cannot be had at all while the node that Lettuce picks for the cluster connection itself hangs.
 */
final class NodeConnector {

    private final RedisClusterClient client;
    private final Method connectToNode;

    NodeConnector(RedisClusterClient client) {
        this.client = client;
        try {
            connectToNode = RedisClusterClient.class.getDeclaredMethod("connectToNode", SocketAddress.class);
            connectToNode.setAccessible(true);
        } catch (NoSuchMethodException | RuntimeException e) {
            throw new IllegalStateException(
                    "This Lettuce does not let the store connect to the nodes of a cluster. Use a version from 6.6 to 7.9.",
                    e);
        }
    }

    @SuppressWarnings("unchecked")
    StatefulRedisConnection<String, String> connect(Address node) {
        SocketAddress resolved =
                client.getResources().socketAddressResolver().resolve(RedisURI.create(node.host(), node.port()));
        try {
            return (StatefulRedisConnection<String, String>) connectToNode.invoke(client, resolved);
        } catch (InvocationTargetException e) {
            throw e.getCause() instanceof RuntimeException cause ? cause : new RedisException(e.getCause());
        } catch (IllegalAccessException e) {
            throw new IllegalStateException(e);
        }
    }
}
