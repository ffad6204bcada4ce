package dev.onceguard.spring;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.onceguard.Encryption;
import dev.onceguard.IdempotencyGuard;
import dev.onceguard.IdempotencyKey;
import dev.onceguard.IdempotencyScope;
import dev.onceguard.PayloadFingerprint;
import dev.onceguard.ResultCodec;
import dev.onceguard.ResultUnavailableException;
import dev.onceguard.jdbc.JdbcIdempotencyStore;
import dev.onceguard.spring.OnCallApplication.Billing;
import dev.onceguard.spring.OnCallApplication.Order;
import dev.onceguard.store.IdempotencyStore;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.stream.Stream;
import javax.sql.DataSource;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.boot.autoconfigure.AutoConfigurations;
import org.springframework.boot.test.context.runner.ApplicationContextRunner;
import org.springframework.core.env.SystemEnvironmentPropertySource;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.jdbc.datasource.DriverManagerDataSource;

/** Nodes with different keys, one after another on one table. */
class EncryptionTest {

    static final String OLD = "b2xkIGtleSBvbGQga2V5IG9sZCBrZXkgb2xkIGtleSE=";
    private static final String NEW = "bmV3IGtleSBuZXcga2V5IG5ldyBrZXkgbmV3IGtleSE=";
    private static final String KEYS = "onceguard.encryption.keys";
    private static final String SECRET = "987654321";

    private final DataSource database =
            new DriverManagerDataSource("jdbc:h2:mem:" + UUID.randomUUID() + ";DB_CLOSE_DELAY=-1");
    private final JdbcIdempotencyStore store = JdbcIdempotencyStore.create(database);
    private final ApplicationContextRunner node = new ApplicationContextRunner()
            .withConfiguration(AutoConfigurations.of(OnceguardAutoConfiguration.class))
            .withPropertyValues("onceguard.jdbc.initialize-schema=always")
            .withBean(IdempotencyStore.class, () -> store)
            .withBean(Billing.class);

    @Test
    void recordsFromBeforeStillReplayAndKeysRotate() {
        node.run(context -> {
            assertThat(context).doesNotHaveBean(Encryption.class);
            context.getBean(Billing.class).bill("ann", "clear");
        });
        node.withPropertyValues(KEYS + "=" + OLD + "," + NEW)
                .run(context -> context.getBean(Billing.class).bill("ann", "old"));
        node.withPropertyValues(KEYS + "[0]=" + NEW, KEYS + "[1]=" + OLD).run(context -> {
            context.getBean(Billing.class).bill("ann", "new");
            assertThat(replays(context.getBean(Billing.class), "clear", "old", "new"))
                    .containsOnly(new Order(1, 987654321));
        });
        node.withPropertyValues(KEYS + "=" + NEW).run(context -> {
            assertThat(replays(context.getBean(Billing.class), "new")).hasSize(1);
            assertThatThrownBy(() -> replays(context.getBean(Billing.class), "old"))
                    .isInstanceOf(ResultUnavailableException.class);
        });

        assertThat(results(database)).containsOnlyOnce(SECRET);
    }

    @Test
    void aVariableMakesTheApplicationsOwnGuardsEncryptToo() {
        store.migrate();
        var variables =
                new SystemEnvironmentPropertySource("test-systemEnvironment", Map.of("ONCEGUARD_ENCRYPTION_KEYS", OLD));
        node.withInitializer(
                        context -> context.getEnvironment().getPropertySources().addFirst(variables))
                .withBean("one", IdempotencyGuard.class, () -> IdempotencyGuard.of(store), one -> one.setPrimary(true))
                .withBean("two", IdempotencyGuard.class, () -> IdempotencyGuard.of(store))
                .run(context -> {
                    context.getBean(Billing.class).bill("ann", "k1");
                    context.getBean("two", IdempotencyGuard.class)
                            .run(
                                    IdempotencyScope.of("ann"),
                                    IdempotencyKey.of("k1"),
                                    PayloadFingerprint.none(),
                                    ResultCodec.string(),
                                    reservation -> SECRET);
                });

        assertThat(results(database)).hasSizeGreaterThan(50).doesNotContain(SECRET);
    }

    @Test
    void aGuardThatHasKeysOfItsOwnKeepsThem() {
        store.migrate();
        ApplicationContextRunner own = node.withBean(
                IdempotencyGuard.class,
                () -> IdempotencyGuard.builder(store)
                        .encryption(Encryption.withKeys(OLD))
                        .build());
        own.run(context -> context.getBean(Billing.class).bill("ann", "k1"));

        own.withPropertyValues(KEYS + "=" + NEW)
                .run(context -> assertThat(replays(context.getBean(Billing.class), "k1"))
                        .hasSize(1));
    }

    @ParameterizedTest
    @ValueSource(strings = {"keys=" + OLD + ",hunter2", "keys=", "keys=${UNSET}", "key=" + OLD})
    void aBadKeyStopsTheStartUpAndIsNotPrinted(String property) {
        node.withPropertyValues("onceguard.encryption." + property).run(context -> {
            assertThat(context).hasFailed();
            StringWriter trace = new StringWriter();
            context.getStartupFailure().printStackTrace(new PrintWriter(trace));
            assertThat(trace.toString()).contains(KEYS, "openssl rand").doesNotContain(OLD, "hunter2");
        });
    }

    static String results(DataSource database) {
        return String.join(
                "\n",
                new JdbcTemplate(database)
                        .query(
                                "SELECT result FROM onceguard_records WHERE result IS NOT NULL",
                                (row, number) -> new String(row.getBytes(1), ISO_8859_1)));
    }

    /** A run would throw. */
    private static List<Order> replays(Billing billing, String... keys) {
        OnCallApplication.BROKEN.set(true);
        try {
            return Stream.of(keys).map(key -> billing.bill("ann", key)).toList();
        } finally {
            OnCallApplication.BROKEN.set(false);
        }
    }
}
