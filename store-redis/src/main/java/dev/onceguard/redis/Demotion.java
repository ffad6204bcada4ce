package dev.onceguard.redis;

import redis.clients.jedis.exceptions.JedisDataException;

/** Notices a connection that still leads to the old primary after a failover behind one address. */
final class Demotion {

    private Demotion() {}

    /** A server that was just made a replica also answers so while it has no link to its primary, or loads its data. */
    static boolean isShownBy(Object reply) {
        if (!(reply instanceof JedisDataException error)) {
            return false;
        }
        String message = String.valueOf(error.getMessage());
        return message.contains("READONLY") || message.startsWith("MASTERDOWN") || message.startsWith("LOADING");
    }

    /** For commands that a replica answers without complaint. */
    static void requirePrimary(Info replication) {
        if (replication.field("role").equals("slave")) {
            throw new JedisDataException("READONLY The server is a replica. Connect to the primary.");
        }
    }
}
