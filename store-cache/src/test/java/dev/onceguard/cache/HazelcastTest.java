package dev.onceguard.cache;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;

import com.hazelcast.config.Config;
import com.hazelcast.config.JoinConfig;
import com.hazelcast.core.Hazelcast;
import com.hazelcast.core.HazelcastInstance;
import com.hazelcast.map.IMap;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.time.Duration;
import java.util.Iterator;
import java.util.List;
import java.util.UUID;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;

/** The contract on two members, with Hazelcast's own lock. Each thread keeps to one member, so racers use both. */
class HazelcastTest extends LockedStoreContract {

    private static List<HazelcastInstance> members;

    static CachePool poolOn(IMap<String, byte[]> map) {
        return new CachePool() {
            @Override
            public byte[] get(String key) {
                return map.get(key);
            }

            @Override
            public void put(String key, byte[] value, Duration timeToLive) {
                map.set(key, value, timeToLive.toSeconds(), SECONDS);
            }

            @Override
            public void remove(String key) {
                map.delete(key);
            }
        };
    }

    static KeyLock lockOn(IMap<String, byte[]> map) {
        return (key, wait) -> map.tryLock(key, wait.toMillis(), MILLISECONDS) ? () -> map.unlock(key) : null;
    }

    @BeforeAll
    static void startCluster() throws IOException {
        int port;
        try (ServerSocket free = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
            port = free.getLocalPort();
        }
        String cluster = UUID.randomUUID().toString();
        members = List.of(startMember(cluster, port, port), startMember(cluster, 0, port));
        assertThat(members.get(1).getCluster().getMembers()).hasSize(2);
    }

    private static HazelcastInstance startMember(String cluster, int port, int firstPort) {
        Config config = new Config()
                .setClusterName(cluster)
                .setProperty("hazelcast.phone.home.enabled", "false")
                .setProperty("hazelcast.socket.bind.any", "false")
                .setProperty("hazelcast.local.localAddress", "127.0.0.1")
                .setProperty("hazelcast.wait.seconds.before.join", "0")
                .setProperty("hazelcast.logging.type", "none");
        JoinConfig join = config.getNetworkConfig()
                .setPort(port)
                .setPortAutoIncrement(false)
                .getJoin();
        join.getMulticastConfig().setEnabled(false);
        join.getAutoDetectionConfig().setEnabled(false);
        join.getTcpIpConfig().setEnabled(true).addMember("127.0.0.1:" + firstPort);
        return Hazelcast.newHazelcastInstance(config);
    }

    @AfterAll
    static void stopCluster() {
        if (members != null) {
            members.forEach(member -> member.getLifecycleService().terminate());
        }
    }

    private static IMap<String, byte[]> map() {
        return members.get(Thread.currentThread().getName().hashCode() & 1).getMap("records");
    }

    @Override
    LockedCacheStore.Builder emptyStore() {
        map().clear();
        CachePool pool = new CachePool() {
            @Override
            public byte[] get(String key) {
                return poolOn(map()).get(key);
            }

            @Override
            public void put(String key, byte[] value, Duration timeToLive) {
                poolOn(map()).put(key, value, timeToLive);
            }

            @Override
            public void remove(String key) {
                poolOn(map()).remove(key);
            }

            @Override
            public Iterator<String> keys() {
                return map().keySet().iterator();
            }
        };
        return LockedCacheStore.builder(pool, (key, wait) -> lockOn(map()).tryLock(key, wait));
    }
}
