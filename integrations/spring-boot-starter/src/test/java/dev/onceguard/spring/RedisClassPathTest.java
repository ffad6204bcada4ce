package dev.onceguard.spring;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.onceguard.testservers.Ports;
import dev.onceguard.testservers.Valkey;
import java.io.File;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;
import org.junit.jupiter.api.Test;

/** Applications with only the jars that their starters bring, at the versions that this Boot manages. */
class RedisClassPathTest {

    private static final String STARTER = "onceguard-.*|spring-(boot|boot-autoconfigure|core|jcl|beans|context|aop"
            + "|expression|tx|jdbc)|jackson-.*|micrometer-(observation|commons)|commons-logging|slf4j-api|logback-.*"
            + "|jul-to-slf4j|caffeine|jspecify|snakeyaml|jakarta.annotation-api";
    private static final String SPRING_DATA = "|spring-(data-(commons|keyvalue|redis)|oxm|context-support|messaging"
            + "|boot-(data-commons|data-redis|persistence|transaction|netty))";
    private static final String LETTUCE = "|lettuce-core|netty-.*|reactor-core|reactive-streams|redis-authx-core";
    private static final String JEDIS = "|jedis|commons-pool2|gson|json|redis-authx-core";

    @Test
    void propertiesAreAllTheSetUpOnEitherClientAndEachReplaysTheOthersRecords() throws Exception {
        try (Valkey server = Valkey.start();
                URLClassLoader lettuce = loaderOf(STARTER + SPRING_DATA + LETTUCE);
                URLClassLoader jedis = loaderOf(STARTER + SPRING_DATA + JEDIS)) {
            int port = server.address().getPort();
            List<String> springs = List.of("spring.data.redis.host=127.0.0.1", "spring.data.redis.port=" + port);
            List<String> ours = List.of("onceguard.redis.url=redis://127.0.0.1:" + port);
            assertThat(lettuce.findResource("redis/clients/jedis/Jedis.class")).isNull();
            assertThat(jedis.findResource("io/lettuce/core/RedisClient.class")).isNull();

            assertThat(run(lettuce, springs)).isEqualTo("SpringDataRedisIdempotencyStore paid#1 paid#1, ran 1");
            assertThat(run(jedis, springs)).isEqualTo("SpringDataRedisIdempotencyStore paid#1 paid#1, ran 0");
            assertThat(run(lettuce, ours)).isEqualTo("LettuceIdempotencyStore paid#1 paid#1, ran 0");
            assertThat(run(jedis, ours)).isEqualTo("RedisIdempotencyStore paid#1 paid#1, ran 0");
        }
    }

    @Test
    void anApplicationWithoutRedisNeedsNoClient() throws Exception {
        try (URLClassLoader plain = loaderOf(STARTER)) {
            assertThat(run(plain, List.of("onceguard.store=memory")))
                    .isEqualTo("CaffeineIdempotencyStore paid#1 paid#1, ran 1");
            assertThatThrownBy(() -> run(plain, List.of("onceguard.redis.url=redis://127.0.0.1:" + Ports.reserve())))
                    .rootCause()
                    .hasMessageContainingAll("will not use memory", "spring-boot-starter-data-redis");
        }
    }

    private static URLClassLoader loaderOf(String artifacts) throws Exception {
        List<URL> urls = new ArrayList<>();
        for (String entry : System.getProperty("java.class.path").split(File.pathSeparator, -1)) {
            Path path = Path.of(entry);
            boolean brought =
                    Files.isDirectory(path) || path.getFileName().toString().matches("(" + artifacts + ")-\\d.*\\.jar");
            if (brought && !entry.contains("outbox")) {
                urls.add(path.toUri().toURL());
            }
        }
        return new URLClassLoader(urls.toArray(URL[]::new), ClassLoader.getPlatformClassLoader());
    }

    @SuppressWarnings("unchecked")
    private static String run(ClassLoader loader, List<String> properties) throws Exception {
        ClassLoader before = Thread.currentThread().getContextClassLoader();
        Thread.currentThread().setContextClassLoader(loader);
        try {
            Object application = loader.loadClass(PlainRedisApplication.class.getName())
                    .getConstructor()
                    .newInstance();
            return ((Function<List<String>, String>) application).apply(properties);
        } finally {
            Thread.currentThread().setContextClassLoader(before);
        }
    }
}
