package dev.onceguard.jdbc;

import static dev.onceguard.jdbc.Fixture.migrated;
import static dev.onceguard.jdbc.Fixture.run;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.onceguard.IdempotencyGuard;
import dev.onceguard.StoreUnavailableException;
import dev.onceguard.jdbc.internal.Sql;
import dev.onceguard.testservers.Database;
import dev.onceguard.testservers.TestDatabase;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.UUID;
import java.util.function.Supplier;
import javax.sql.DataSource;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.jdbc.datasource.DelegatingDataSource;
import org.springframework.jdbc.datasource.DriverManagerDataSource;
import org.springframework.jdbc.datasource.UserCredentialsDataSourceAdapter;

/** Tenants that share a URL, and differ in their search path, their role or their user. */
class PostgresTenantsTest {

    private static final ThreadLocal<String> TENANT = new ThreadLocal<>();

    private final TestDatabase database = Database.POSTGRES.create();
    private final String url = database.url().replaceAll("\\?.*", "");
    private final String north = userWithSchema();
    private final String south = userWithSchema();

    @AfterEach
    void drop() {
        TENANT.remove();
        database.close();
    }

    @Test
    void aSearchPathThatRunsOnIntoASharedTableIsRefusedUntilTheTenantHasItsOwn() {
        DataSource source = preparing(
                database.pool(),
                () -> "SET search_path TO " + (TENANT.get() == null ? "" : TENANT.get() + ", ") + "public");
        IdempotencyGuard guard = IdempotencyGuard.of(migrated(source));
        run(guard, "k1", "nobody's");
        TENANT.set(north);

        assertThatThrownBy(() -> run(guard, "k1", north))
                .isInstanceOf(StoreUnavailableException.class)
                .hasMessageContainingAll("did not run", "each tenant's schema", "table(\"public.onceguard_records\")");

        migrated(preparing(database.pool(), () -> "SET search_path TO " + north));
        assertThat(run(guard, "k1", north).value()).isEqualTo(north);
    }

    @Test
    void aSearchPathThatEveryThreadHasMayRunOn() {
        run(IdempotencyGuard.of(migrated(database.pool())), "k1", "first");
        DataSource source = preparing(database.pool(), () -> "SET search_path TO " + north + ", public");

        assertThat(run(IdempotencyGuard.of(migrated(source)), "k1", "second").value())
                .isEqualTo("first");
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void aTenantsRoleIsAssumedAndGivenUpAgain(boolean autoCommit) {
        String application = userWithSchema();
        database.execute(
                "ALTER ROLE " + application + " NOINHERIT; GRANT " + north + ", " + south + " TO " + application);
        DataSource pool = signedIn(application, autoCommit);
        DataSource source = preparing(pool, () -> "SET ROLE " + Objects.requireNonNull(TENANT.get()));
        TENANT.set(north);
        JdbcIdempotencyStore store = migrated(source);
        IdempotencyGuard northern = IdempotencyGuard.of(store.pinned());
        TENANT.set(south);
        IdempotencyGuard guard = IdempotencyGuard.of(store);

        assertThat(run(guard, "k1", south).recorded()).isTrue();
        String left = new JdbcTemplate(pool).queryForObject("SELECT current_user", String.class);
        assertThat(run(northern, "k1", north).recorded()).isTrue();

        assertThat(new JdbcTemplate(pool).queryForObject("SELECT current_user", String.class))
                .isEqualTo(left);
        for (String tenant : List.of(north, south)) {
            TENANT.set(tenant);
            assertThat(run(guard, "k1", "again").value()).isEqualTo(tenant);
        }
    }

    @Test
    void aUserThatOnlyTheTenantsThreadSignsInAsIsRefused() {
        Map<String, DataSource> pools = Map.of(north, signedIn(north, true), south, signedIn(south, true));
        pools.values().forEach(Fixture::migrated);
        IdempotencyGuard guard = IdempotencyGuard.of(migrated(Tenancy.opaque(
                () -> pools.get(Objects.requireNonNullElse(TENANT.get(), north)).getConnection())));
        TENANT.set(south);

        assertThatThrownBy(() -> run(guard, "k1", south))
                .hasMessageContainingAll("did not run", "permission denied", "guard.using(store)");
    }

    @Test
    void aWrapperThatSignsInForEveryThreadStaysInThePath() {
        UserCredentialsDataSourceAdapter source = new UserCredentialsDataSourceAdapter();
        source.setTargetDataSource(new DriverManagerDataSource(url, "no_such_user", ""));
        source.setUsername(north);
        source.setPassword("");

        assertThat(run(IdempotencyGuard.of(migrated(source)), "k1", north).recorded())
                .isTrue();
        assertThat(database.queryLong("SELECT COUNT(*) FROM " + north + ".onceguard_records"))
                .isOne();
    }

    /** Users belong to the server, which other tests share. */
    private String userWithSchema() {
        String user = "u" + UUID.randomUUID().toString().replace("-", "");
        database.execute("CREATE ROLE " + user + " LOGIN; CREATE SCHEMA AUTHORIZATION " + user);
        return user;
    }

    private DataSource signedIn(String user, boolean autoCommit) {
        return database.pool(config -> {
            config.setJdbcUrl(url);
            config.setUsername(user);
            config.setAutoCommit(autoCommit);
            config.setMaximumPoolSize(1);
        });
    }

    private static DataSource preparing(DataSource pool, Supplier<String> statement) {
        return new DelegatingDataSource(pool) {
            @Override
            public Connection getConnection() throws SQLException {
                Sql set = Sql.of(statement.get());
                Connection connection = super.getConnection();
                set.update(connection);
                return connection;
            }
        };
    }
}
