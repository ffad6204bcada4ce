package dev.onceguard.jdbc;

import static dev.onceguard.jdbc.Fixture.migrated;
import static java.util.concurrent.CompletableFuture.completedFuture;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.onceguard.IdempotencyGuard;
import dev.onceguard.IdempotencyKey;
import dev.onceguard.IdempotencyScope;
import dev.onceguard.PayloadFingerprint;
import dev.onceguard.ResultCodec;
import dev.onceguard.StoreUnavailableException;
import dev.onceguard.testservers.Database;
import dev.onceguard.testservers.TestDatabase;
import io.netty.channel.DefaultEventLoop;
import io.netty.channel.EventLoop;
import java.sql.Connection;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import org.h2.jdbcx.JdbcDataSource;
import org.jdbi.v3.core.Jdbi;
import org.jdbi.v3.core.spi.JdbiPlugin;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.springframework.jdbc.datasource.DelegatingDataSource;
import org.springframework.jdbc.datasource.DriverManagerDataSource;

class EventLoopTest {

    private final EventLoop loop = new DefaultEventLoop();
    private final Tenancy tenancy = new Tenancy(Database.H2);
    private final TestDatabase database = Database.H2.create();

    @AfterEach
    void close() {
        var unused = loop.shutdownGracefully(0, 1, TimeUnit.SECONDS);
        tenancy.close();
        database.close();
    }

    @Test
    void aRoutersTenantIsChosenOnTheLoop() throws Exception {
        IdempotencyGuard guard = IdempotencyGuard.of(migrated(tenancy.router()));

        assertThat(runOnLoop(guard, "north")).isEqualTo("north");
        assertThat(runOnLoop(guard, "south")).isEqualTo("south");
        assertThat(Tenancy.TENANTS).map(tenancy::records).containsExactly(1L, 1L);
    }

    @Test
    void aSourceThatMayChooseATenantUnseenIsRefused() {
        IdempotencyGuard guard = IdempotencyGuard.of(migrated(tenancy.handWrittenRouter()));

        assertThatThrownBy(() -> runOnLoop(guard, "south"))
                .hasCauseInstanceOf(StoreUnavailableException.class)
                .hasMessageContainingAll("did not run", "event loop", "mergeCalls(true)");
        assertThat(tenancy.records("north")).isZero();
    }

    @Test
    void sourcesThatChooseNoTenantServeALoop() throws Exception {
        JdbcDataSource driversOwn = new JdbcDataSource();
        driversOwn.setURL(database.url());
        for (JdbcIdempotencyStore store : List.of(
                migrated(database.pool()),
                JdbcIdempotencyStore.create(driversOwn),
                JdbcIdempotencyStore.create(new DriverManagerDataSource(database.url())),
                JdbcIdempotencyStore.builder(new DelegatingDataSource(database.pool()))
                        .mergeCalls(true)
                        .build())) {
            assertThat(runOnLoop(IdempotencyGuard.of(store), "north")).isEqualTo("north");
        }
    }

    @Test
    void aJdbiOpensNoHandleOnTheLoop() throws Exception {
        AtomicInteger handlesOnLoop = new AtomicInteger();
        Jdbi jdbi = Jdbi.create(database.pool()).installPlugin(new JdbiPlugin() {
            @Override
            public Connection customizeConnection(Connection connection) {
                handlesOnLoop.addAndGet(loop.inEventLoop() ? 1 : 0);
                return connection;
            }
        });
        JdbcIdempotencyStore store = JdbcIdempotencyStore.create(jdbi);
        store.migrate();

        assertThat(runOnLoop(IdempotencyGuard.of(store), "north")).isEqualTo("north");
        assertThat(handlesOnLoop).hasValue(0);
    }

    @SuppressWarnings("FutureReturnValueIgnored") // Both futures are awaited.
    private String runOnLoop(IdempotencyGuard guard, String tenant) throws Exception {
        return loop.submit(() -> tenancy.as(
                        tenant,
                        () -> guard.runAsync(
                                IdempotencyScope.of("alice"),
                                IdempotencyKey.of("k1"),
                                PayloadFingerprint.of("10"),
                                ResultCodec.string(),
                                reservation -> completedFuture(tenant))))
                .get()
                .join()
                .value();
    }
}
