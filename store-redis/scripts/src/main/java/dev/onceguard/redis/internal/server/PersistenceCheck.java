package dev.onceguard.redis.internal.server;

import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/**
 * Refuses a server that would forget records in a crash.
 *
 * <p>Replicas do not make up for an append-only file: a primary that restarts before one of them takes over comes back
 * without its records, and they copy that. The exception is a managed service, which shows itself by hiding CONFIG. It
 * may offer no such file, and it is the host who promotes a replica when a primary dies.
 */
final class PersistenceCheck {

    private static final String NO_FILE = "A Redis server has no append-only file, so a crash would lose records and"
            + " let their operations run again. Set appendonly yes and appendfsync always on every node. On one that is"
            + " running, run CONFIG SET appendonly yes before you add that line to its configuration, or it may restart"
            + " empty.";
    private static final String NOT_SYNCED = "A Redis server answers before it has synced its append-only file, so a"
            + " power cut would lose records and let their operations run again. Set appendfsync always on every node.";
    private static final String ALONE = "A Redis server shows neither an append-only file nor a replica, so a crash"
            + " could lose records and let their operations run again. Set appendonly yes, or add a replica if the"
            + " server is a managed one.";
    private static final String HIDDEN = "A Redis server does not show whether it has an append-only file, so a crash"
            + " might lose records and let their operations run again. Allow INFO: ACL SETUSER <user> +info.";
    private static final String OPT_OUT = " If a key may run twice, build the store with acceptRerunsAfterRestart(),"
            + " or set onceguard.redis.accept-reruns-after-restart in Spring Boot.";

    /**
     * By {@linkplain Replication#id replication id}. So a server is asked again when it has restarted, perhaps without
     * a setting that was never saved, and when it has taken over or has long been without a replica.
     */
    private final Set<String> passed = ConcurrentHashMap.newKeySet();

    void confirmUnlessKnown(ServerInfo server) {
        if (!passed.contains(new Replication(server).id())) {
            confirm(server);
        }
    }

    void confirm(ServerInfo server) {
        Replication replication = new Replication(server);
        // Before INFO, in which a replica has no file for as long as it loads a snapshot.
        String setting = server.setting("appendonly");
        if (setting.equals("no")) {
            throw new UnsafeWriteException(NO_FILE + OPT_OUT, null);
        }
        if (setting.equals("yes") && Set.of("everysec", "no").contains(server.setting("appendfsync"))) {
            throw new UnsafeWriteException(NOT_SYNCED + OPT_OUT, null);
        }
        if (setting.isEmpty() && !server.field("persistence", "aof_enabled").equals("1") && !replication.isInUse()) {
            throw new UnsafeWriteException((replication.isShown() ? ALONE : HIDDEN) + OPT_OUT, null);
        }
        // A replica has the id of its primary, for which it cannot vouch. Without INFO, no restart would show.
        if (replication.isShown() && !replication.isReplica()) {
            passed.add(replication.id());
        }
    }
}
