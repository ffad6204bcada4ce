package dev.onceguard.jdbc;

import static java.util.Objects.requireNonNull;

import dev.onceguard.testservers.Database;
import dev.onceguard.testservers.TestDatabase;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.Callable;
import java.util.function.LongSupplier;
import javax.sql.DataSource;
import org.springframework.jdbc.datasource.AbstractDataSource;
import org.springframework.jdbc.datasource.DelegatingDataSource;
import org.springframework.jdbc.datasource.lookup.AbstractRoutingDataSource;

/** The tenants north and south, and the sources with which applications choose between them. */
final class Tenancy implements AutoCloseable {

    static final List<String> TENANTS = List.of("north", "south");

    private final ThreadLocal<String> tenant = new InheritableThreadLocal<>();
    private final Database server;
    private final List<TestDatabase> databases = new ArrayList<>();
    private final Map<String, LongSupplier> recordCounts = new HashMap<>();

    Tenancy(Database server) {
        this.server = server;
    }

    <T> T as(String name, Callable<T> work) throws Exception {
        tenant.set(name);
        try {
            return work.call();
        } finally {
            tenant.remove();
        }
    }

    long records(String name) {
        return recordCounts.get(name).getAsLong();
    }

    /** A pool for each tenant, and no default. */
    DataSource router() {
        AbstractRoutingDataSource router = new AbstractRoutingDataSource() {
            @Override
            protected Object determineCurrentLookupKey() {
                return tenant.get();
            }
        };
        router.setTargetDataSources(new HashMap<>(pools()));
        router.afterPropertiesSet();
        return router;
    }

    /** It tells nothing of its pools. North is its default. */
    DataSource handWrittenRouter() {
        Map<String, DataSource> pools = pools();
        return opaque(() ->
                pools.get(Objects.requireNonNullElse(tenant.get(), "north")).getConnection());
    }

    /** One pool, whose connections are switched to the tenant's schema. Without a tenant it fails. */
    DataSource switching(boolean autoCommit) {
        TestDatabase home = database();
        Map<String, String> schemas = schemas(home);
        return new DelegatingDataSource(home.pool(config -> config.setAutoCommit(autoCommit))) {
            @Override
            public Connection getConnection() throws SQLException {
                return switched(schemas.get(requireNonNull(tenant.get(), "no tenant")), super.getConnection());
            }
        };
    }

    /** Like {@link #switching}, but it tells nothing of its pool. North is its default. */
    DataSource handWrittenSwitching() {
        TestDatabase home = database();
        Map<String, String> schemas = schemas(home);
        DataSource pool = home.pool();
        return opaque(
                () -> switched(schemas.get(Objects.requireNonNullElse(tenant.get(), "north")), pool.getConnection()));
    }

    static DataSource opaque(Callable<Connection> connect) {
        return new AbstractDataSource() {
            @Override
            public Connection getConnection() throws SQLException {
                try {
                    return connect.call();
                } catch (Exception e) {
                    throw new SQLException(e);
                }
            }

            @Override
            public Connection getConnection(String user, String password) {
                throw new UnsupportedOperationException();
            }
        };
    }

    private Connection switched(String schema, Connection connection) throws SQLException {
        if (hasSchemas()) {
            connection.setSchema(schema);
        } else {
            connection.setCatalog(schema);
        }
        return connection;
    }

    private Map<String, DataSource> pools() {
        Map<String, DataSource> pools = new HashMap<>();
        for (String name : TENANTS) {
            TestDatabase own = database();
            pools.put(name, own.pool(config -> config.setMinimumIdle(1)));
            recordCounts.put(name, () -> own.queryLong("SELECT COUNT(*) FROM onceguard_records"));
        }
        return pools;
    }

    private Map<String, String> schemas(TestDatabase home) {
        Map<String, String> schemas = new HashMap<>();
        for (String name : TENANTS) {
            TestDatabase own = hasSchemas() ? home : database();
            String table = hasSchemas() ? "\"Tenant-" + name + ".1\".onceguard_records" : "onceguard_records";
            if (hasSchemas()) {
                home.execute("CREATE SCHEMA \"Tenant-" + name + ".1\"");
            }
            schemas.put(
                    name, hasSchemas() ? "Tenant-" + name + ".1" : own.url().replaceAll(".*/(onceguard_\\w+).*", "$1"));
            recordCounts.put(name, () -> own.queryLong("SELECT COUNT(*) FROM " + table));
        }
        return schemas;
    }

    private boolean hasSchemas() {
        return server == Database.POSTGRES || server == Database.H2;
    }

    private TestDatabase database() {
        databases.add(server.create());
        return databases.get(databases.size() - 1);
    }

    @Override
    public void close() {
        databases.forEach(TestDatabase::close);
    }
}
