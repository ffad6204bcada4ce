package dev.onceguard.spring;

import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import dev.onceguard.IdempotencyGuard;
import dev.onceguard.IdempotencyKey;
import dev.onceguard.IdempotencyScope;
import dev.onceguard.Outcome;
import dev.onceguard.PayloadFingerprint;
import dev.onceguard.Reservation;
import dev.onceguard.ResultCodec;
import dev.onceguard.Run;
import dev.onceguard.StoreUnavailableException;
import dev.onceguard.jdbc.JdbcIdempotencyStore;
import dev.onceguard.redis.spring.SpringDataRedisIdempotencyStore;
import dev.onceguard.spring.internal.SetupException;
import dev.onceguard.testservers.Ports;
import dev.onceguard.testservers.Sentinel;
import dev.onceguard.testservers.Valkey;
import dev.onceguard.testservers.ValkeyCluster;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.KeyStore;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import javax.sql.DataSource;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.aop.framework.ProxyFactory;
import org.springframework.boot.autoconfigure.AutoConfigurations;
import org.springframework.boot.autoconfigure.ssl.SslAutoConfiguration;
import org.springframework.boot.test.context.runner.ApplicationContextRunner;
import org.springframework.context.ApplicationContext;
import org.springframework.context.Lifecycle;
import org.springframework.data.redis.connection.RedisConnection;
import org.springframework.data.redis.connection.RedisConnectionFactory;
import org.springframework.data.redis.connection.RedisStaticMasterReplicaConfiguration;
import org.springframework.data.redis.connection.lettuce.LettuceConnectionFactory;
import org.springframework.data.redis.core.ReactiveStringRedisTemplate;
import org.springframework.data.redis.core.RedisConnectionUtils;
import org.springframework.data.redis.core.StringRedisTemplate;
import org.springframework.jdbc.datasource.DriverManagerDataSource;
import org.springframework.util.ClassUtils;
import redis.clients.jedis.Jedis;
import redis.clients.jedis.args.ClientPauseMode;

/** The store on Boot's own connection factory, with the clients that this Boot manages. */
class SpringDataRedisTest {

    private static final IdempotencyScope SCOPE = IdempotencyScope.of("shop");
    private static final Class<?> BOOTS_REDIS = Stream.of(
                    "org.springframework.boot.autoconfigure.data.redis.RedisAutoConfiguration",
                    "org.springframework.boot.data.redis.autoconfigure.DataRedisAutoConfiguration")
            .filter(name -> ClassUtils.isPresent(name, null))
            .map(name -> ClassUtils.resolveClassName(name, null))
            .findFirst()
            .orElseThrow();

    @AutoClose
    private final Valkey server = Valkey.start();

    @Test
    void theDatabaseCredentialsTlsAndNameAreTheFactorys(@TempDir Path folder) throws Exception {
        writeCertificate(folder);
        int port = Ports.reserve();
        try (Valkey secured = Valkey.start(
                "--tls-port", String.valueOf(port),
                "--tls-cert-file", folder.resolve("cert.pem").toString(),
                "--tls-key-file", folder.resolve("key.pem").toString(),
                "--tls-auth-clients", "no")) {
            secured.ask(admin -> admin.aclSetUser("shop", "on", ">secret", "~*", "+@all"));
            for (String client : List.of("lettuce", "jedis")) {
                application(client, "port=" + port, "database=3", "username=shop", "password=secret")
                        .withPropertyValues(
                                "spring.data.redis.client-name=by-" + client,
                                "spring.data.redis.ssl.bundle=redis",
                                "spring.ssl.bundle.pem.redis.truststore.certificate=file:" + folder.resolve("cert.pem"))
                        .run(context -> {
                            assertThat(run(context, client).recorded()).isTrue();
                            assertThat(connectionsOf(secured, "by-" + client))
                                    .isNotEmpty()
                                    .allSatisfy(line -> assertThat(line).contains(" db=3 ", " user=shop "));
                        });
            }
        }
    }

    @ParameterizedTest
    @CsvSource({"lettuce, 2", "jedis, 1"}) // Lettuce's shared connection comes from the pool too.
    void theStoreFollowsSpringsUrlAndGetsPastAPoolThatTheApplicationHolds(String client, int size) {
        server.ask(admin -> admin.aclSetUser("shop", "on", ">s@cret", "~*", "+@all"));
        String url = "url=redis://shop:s%40cret@127.0.0.1:" + server.address().getPort() + "/3";

        application(
                        client,
                        "port=" + Ports.reserve(),
                        url,
                        client + ".pool.enabled=true",
                        client + ".pool.max-active=" + size,
                        client + ".pool.max-wait=5s")
                .run(context -> {
                    try (RedisConnection held =
                            context.getBean(RedisConnectionFactory.class).getConnection()) {
                        held.multi();
                        assertThat(run(context, "k").recorded()).isTrue();
                        held.discard();
                    }
                    assertThat(server.<String>ask(admin -> admin.info("keyspace")))
                            .contains("db3:keys=1,");
                    assertThat(connectionsOf(server, "shop"))
                            .isNotEmpty()
                            .allMatch(line -> line.contains(" user=shop "));
                });
    }

    @Test
    void aReactiveApplicationGetsTheSameStore() {
        Class<?> reactive =
                ClassUtils.resolveClassName(BOOTS_REDIS.getName().replace("RedisAuto", "RedisReactiveAuto"), null);

        on(server, "lettuce").withConfiguration(AutoConfigurations.of(reactive)).run(context -> {
            assertThat(run(context, "k").recorded()).isTrue();
            assertThat(context.getBean(ReactiveStringRedisTemplate.class)
                            .keys("onceguard:*")
                            .count()
                            .block())
                    .isOne();
        });
    }

    @Test
    void aUrlThatJedisWouldMisreadIsRefusedWithoutShowingItsPassword() {
        int port = Ports.reserve();

        for (String url : List.of(
                "valkeys://:secret@127.0.0.1:" + port,
                "redis-sentinel://:secret@127.0.0.1:" + port + "#shop",
                "redis://:secret@127.0.0.1")) {
            new ApplicationContextRunner()
                    .withConfiguration(AutoConfigurations.of(OnceguardAutoConfiguration.class))
                    .withPropertyValues("onceguard.redis.url=" + url)
                    .run(context -> assertThat(context)
                            .getFailure()
                            .hasMessageNotContaining("secret")
                            .rootCause()
                            .hasMessageContaining("host:port"));
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"lettuce", "jedis"})
    void withoutAPoolCallsStillShareTheirConnections(String client) {
        on(server, client).run(context -> {
            run(context, "first");
            long before = connectionsOpened();
            IntStream.range(0, 50).forEach(i -> run(context, "k" + i));

            assertThat(connectionsOpened() - before).isLessThan(5);
        });
    }

    @ParameterizedTest
    @ValueSource(strings = {"lettuce", "jedis"})
    void aTemplatesTransactionDoesNotCaptureTheStoresCommands(String client) {
        on(server, client).run(context -> {
            StringRedisTemplate template = context.getBean(StringRedisTemplate.class);
            RedisConnectionFactory factory = template.getRequiredConnectionFactory();
            RedisConnectionUtils.bindConnection(factory);
            try {
                template.multi();
                template.opsForValue().set("cart", "full");
                assertThat(run(context, "k").recorded()).isTrue();
                template.discard();
            } finally {
                RedisConnectionUtils.unbindConnection(factory);
            }

            assertThat(template.hasKey("cart")).isFalse();
            assertThat(run(context, "k").replayed()).isTrue();
        });
    }

    @ParameterizedTest
    @ValueSource(strings = {"lettuce", "jedis"})
    void aClaimWaitsForTheReplicaWhileTheApplicationsCommandsGoOn(String client) {
        try (Valkey replica = Valkey.replicaOf(server)) {
            on(server, client).run(context -> {
                StringRedisTemplate template = context.getBean(StringRedisTemplate.class);
                template.opsForValue().set("cart", "full");
                run(context, "first");
                replica.pause();
                CompletableFuture<Run<String>> call = inBackground(() -> run(context, "k"));
                server.await("a WAIT", admin -> admin.info("clients").contains("blocked_clients:1"));

                assertThat(template.opsForValue().get("cart")).isEqualTo("full");
                assertThat(server.<String>ask(admin -> admin.info("clients"))).contains("blocked_clients:1");
                replica.resume();
                assertThat(call.get(30, SECONDS).recorded()).isTrue();
            });
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"lettuce", "jedis"})
    void anOperationThatOutlastsTheFactoryIsRecordedEvenIfItsSettingsNoLongerConnect(String client) {
        server.ask(admin -> admin.aclSetUser("shop", "on", ">secret", "~*", "+@all"));
        application(client, "port=" + server.address().getPort(), "username=shop", "password=secret")
                .run(context -> {
                    IdempotencyGuard guard = context.getBean(IdempotencyGuard.class);
                    Lifecycle factory = (Lifecycle) context.getBean(RedisConnectionFactory.class);
                    Reservation running = ((Outcome.Started) begin(guard)).reservation();
                    server.ask(admin -> admin.aclSetUser("shop", "resetpass", ">rotated"));

                    CompletableFuture<?> closing =
                            CompletableFuture.runAsync(context::close, task -> new Thread(task).start());
                    Supplier<Throwable> refusal = () -> catchThrowable(() -> begin(guard));
                    while (!(inBackground(refusal).get() instanceof StoreUnavailableException)) {
                        Thread.sleep(10);
                    }

                    assertThat(factory.isRunning()).isFalse();
                    assertThat(guard.complete(running, ResultCodec.string(), "paid"))
                            .isTrue();
                    closing.get(30, SECONDS);
                    assertThat(server.<String>ask(admin ->
                                    admin.getrange(admin.keys("*").iterator().next(), 0, 1)))
                            .isEqualTo("2C");
                    awaitNoConnection();
                });
    }

    @ParameterizedTest
    @ValueSource(strings = {"lettuce", "jedis"})
    void aStoppedApplicationHoldsNoConnectionAndStartsAgain(String client) {
        on(server, client).run(context -> {
            run(context, "k");
            context.stop();
            awaitNoConnection();
            context.start();

            assertThat(run(context, "k").replayed()).isTrue();
        });
    }

    @ParameterizedTest
    @ValueSource(strings = {"lettuce", "jedis"})
    void aStopLetsTheCallsUnderWayEndOnTheirConnections(String client) {
        on(server, client).run(context -> {
            run(context, "first");
            server.ask(admin -> admin.clientPause(30_000, ClientPauseMode.WRITE));
            CompletableFuture<Run<String>> call = inBackground(() -> run(context, "k"));
            server.await("the claim", admin -> admin.info("clients").contains("blocked_clients:1"));
            List<String> before = connectionsOf(server, "shop");

            context.stop();

            assertThat(connectionsOf(server, "shop")).hasSameSizeAs(before);
            server.ask(Jedis::clientUnpause);
            assertThat(call.get(30, SECONDS).recorded()).isTrue();
        });
    }

    @Test
    void underSentinelBothClientsReadThePrimaryAndFollowAFailover() {
        try (Valkey replica = Valkey.replicaOf(server);
                Sentinel sentinel = Sentinel.watching(server)) {
            String[] settings = {
                "sentinel.master=" + Sentinel.SERVICE,
                "sentinel.nodes=127.0.0.1:" + sentinel.address().getPort(),
                "database=2",
                "lettuce.read-from=replica"
            };
            application("lettuce", settings)
                    .run(lettuce -> application("jedis", settings).run(jedis -> {
                        run(lettuce, "k");
                        assertThat(run(jedis, "k").replayed()).isTrue();
                        assertThat(run(lettuce, "k").replayed()).isTrue();
                        assertThat(connectionsOf(replica, "shop")).isEmpty();
                        assertThat(server.<String>ask(admin -> admin.info("keyspace")))
                                .contains("db2:keys=1,");

                        sentinel.failOver();
                        sentinel.awaitPrimary(replica);
                        server.kill();

                        for (ApplicationContext context : List.of(lettuce, jedis)) {
                            // Jedis hears of the failover on a thread of its own.
                            replica.await("a call", unused -> catchThrowable(() -> run(context, "k")) == null);
                            assertThat(run(context, "k").replayed()).isTrue();
                        }
                    }));
        }
    }

    @Test
    void onAClusterBothClientsReachEveryPrimary() {
        try (ValkeyCluster cluster = ValkeyCluster.start(2, 0)) {
            for (String client : List.of("lettuce", "jedis")) {
                application(
                                client,
                                "cluster.nodes=127.0.0.1:"
                                        + cluster.addresses().get(0).getPort())
                        .run(context -> assertThat(IntStream.range(0, 20).mapToObj(i -> run(context, "k" + i)))
                                .allMatch(run -> run.replayed() == client.equals("jedis")));
            }

            assertThat(cluster.primaries()).allMatch(primary -> primary.ask(Jedis::dbSize) > 0);
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"lettuce", "jedis"})
    void anApplicationStartsWhileItsRedisIsDown(String client) {
        String port = String.valueOf(Ports.reserve());

        application(client, "port=" + port).run(context -> {
            assertThatThrownBy(() -> run(context, "k")).isInstanceOf(StoreUnavailableException.class);
            server.ask(admin -> admin.configSet("port", port));
            assertThat(run(context, "k").recorded()).isTrue();
        });
    }

    @Test
    void anApplicationWithADataSourceStaysOnItUnlessItChoosesRedis() {
        ApplicationContextRunner both = on(server, "lettuce")
                .withBean(
                        DataSource.class,
                        () -> new DriverManagerDataSource("jdbc:h2:mem:" + UUID.randomUUID() + ";DB_CLOSE_DELAY=-1"));

        both.run(context -> assertThat(context).hasSingleBean(JdbcIdempotencyStore.class));
        both.withPropertyValues("onceguard.store=redis")
                .run(context -> assertThat(context).hasSingleBean(SpringDataRedisIdempotencyStore.class));
    }

    @Test
    void aCacheThatEvictsIsRefusedAndAUrlLeadsPastIt() {
        server.ask(admin -> admin.configSet(Map.of("maxmemory", "100mb", "maxmemory-policy", "allkeys-lru")));

        on(server, "lettuce")
                .run(context -> assertThat(context)
                        .getFailure()
                        .rootCause()
                        .isInstanceOf(SetupException.class)
                        .hasMessageContainingAll("allkeys-lru", "set onceguard.redis.url"));
        awaitNoConnection();
        try (Valkey records = Valkey.start()) {
            on(server, "lettuce")
                    .withPropertyValues("onceguard.redis.url=redis://127.0.0.1:"
                            + records.address().getPort())
                    .run(context -> run(context, "k"));
            assertThat(records.ask(Jedis::dbSize)).isOne();
        }
    }

    @Test
    void ofTwoFactoriesOnlyAPrimaryOneIsTaken() {
        ApplicationContextRunner one = new ApplicationContextRunner()
                .withConfiguration(AutoConfigurations.of(OnceguardAutoConfiguration.class))
                .withBean("cache", RedisConnectionFactory.class, () -> factoryAt(Ports.reserve()));
        Supplier<RedisConnectionFactory> records =
                () -> factoryAt(server.address().getPort());

        one.withBean("records", RedisConnectionFactory.class, records)
                .run(context -> assertThat(context).getFailure().rootCause().hasMessageContaining("@Primary"));
        one.withBean("records", RedisConnectionFactory.class, records, bean -> bean.setPrimary(true))
                .run(context -> assertThat(run(context, "k").recorded()).isTrue());
    }

    @Test
    void aFactoryWhoseSettingsMayMisleadIsRefusedAndAProxyIsSeenThrough() {
        int port = server.address().getPort();

        assertThat(List.of(
                        new LettuceConnectionFactory("127.0.0.1", port) {},
                        new LettuceConnectionFactory(new RedisStaticMasterReplicaConfiguration("127.0.0.1", port))))
                .allSatisfy(factory -> assertThatThrownBy(() -> SpringDataRedisIdempotencyStore.create(factory))
                        .hasMessageContaining("set onceguard.redis.url"));
        SpringDataRedisIdempotencyStore store = SpringDataRedisIdempotencyStore.create(
                (RedisConnectionFactory) new ProxyFactory(factoryAt(port)).getProxy());
        assertThat(store.backlog()).isNotNull();
        store.close();
        assertThatThrownBy(store::backlog).hasMessageContaining("closed");
    }

    private static LettuceConnectionFactory factoryAt(int port) {
        return new LettuceConnectionFactory("127.0.0.1", port);
    }

    private static ApplicationContextRunner on(Valkey server, String client) {
        return application(client, "port=" + server.address().getPort());
    }

    /** Without a pool, as Boot's default is where commons-pool2 is absent. */
    private static ApplicationContextRunner application(String client, String... address) {
        Stream<String> common = Stream.of(
                "host=127.0.0.1",
                "client-type=" + client,
                "client-name=shop",
                "lettuce.pool.enabled=false",
                "jedis.pool.enabled=false");
        return new ApplicationContextRunner()
                .withConfiguration(AutoConfigurations.of(
                        SslAutoConfiguration.class, BOOTS_REDIS, OnceguardAutoConfiguration.class))
                .withPropertyValues(Stream.concat(common, Stream.of(address))
                        .map(setting -> "spring.data.redis." + setting)
                        .toArray(String[]::new));
    }

    private static Run<String> run(ApplicationContext context, String key) {
        return context.getBean(IdempotencyGuard.class)
                .run(SCOPE, IdempotencyKey.of(key), PayloadFingerprint.none(), ResultCodec.string(), unused -> "paid");
    }

    private static Outcome begin(IdempotencyGuard guard) {
        return guard.begin(SCOPE, IdempotencyKey.of("running"), PayloadFingerprint.none());
    }

    private static <T> CompletableFuture<T> inBackground(Supplier<T> work) {
        return CompletableFuture.supplyAsync(work, task -> new Thread(task).start());
    }

    private static List<String> connectionsOf(Valkey server, String name) {
        return server.<String>ask(Jedis::clientList)
                .lines()
                .filter(line -> line.contains(" name=" + name + " "))
                .toList();
    }

    private void awaitNoConnection() {
        server.await("the store to hang up", admin -> !admin.clientList().contains(" name=shop "));
    }

    private long connectionsOpened() {
        String stats = server.ask(admin -> admin.info("stats"));
        return Long.parseLong(stats.replaceAll("(?s).*total_connections_received:(\\d+).*", "$1"));
    }

    private static void writeCertificate(Path folder) throws Exception {
        Path file = folder.resolve("keys.p12");
        Process keytool = new ProcessBuilder(Stream.concat(
                                Stream.of(Path.of(System.getProperty("java.home"), "bin", "keytool")
                                        .toString()),
                                Stream.of(("-genkeypair -alias redis -keyalg EC -dname CN=redis -ext san=ip:127.0.0.1"
                                                + " -storepass secret -keystore keys.p12")
                                        .split(" ", -1)))
                        .toList())
                .directory(folder.toFile())
                .start();
        assertThat(keytool.waitFor()).isZero();
        char[] password = "secret".toCharArray();
        KeyStore keys = KeyStore.getInstance(file.toFile(), password);
        writePem(
                folder.resolve("cert.pem"),
                "CERTIFICATE",
                keys.getCertificate("redis").getEncoded());
        writePem(
                folder.resolve("key.pem"),
                "PRIVATE KEY",
                keys.getKey("redis", password).getEncoded());
    }

    private static void writePem(Path file, String kind, byte[] content) throws Exception {
        Files.writeString(
                file,
                "-----BEGIN %1$s-----%n%2$s%n-----END %1$s-----%n"
                        .formatted(kind, Base64.getMimeEncoder().encodeToString(content)));
    }
}
