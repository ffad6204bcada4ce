package dev.onceguard.systemtests.redis;

import dev.onceguard.testservers.Sentinel;
import dev.onceguard.testservers.Valkey;
import dev.onceguard.testservers.ValkeyCluster;

/** What an application is told about its Redis: a port on loopback, and what listens there. */
public record Endpoint(Kind kind, int port) {

    public static final String HOST = "127.0.0.1";

    public enum Kind {
        SERVER,
        SENTINEL,
        CLUSTER
    }

    public static Endpoint of(Valkey server) {
        return new Endpoint(Kind.SERVER, server.address().getPort());
    }

    public static Endpoint of(Sentinel sentinel) {
        return new Endpoint(Kind.SENTINEL, sentinel.address().getPort());
    }

    /** Names only the first primary, so that a client has to find the other nodes. */
    public static Endpoint of(ValkeyCluster cluster) {
        return new Endpoint(Kind.CLUSTER, cluster.addresses().get(0).getPort());
    }
}
