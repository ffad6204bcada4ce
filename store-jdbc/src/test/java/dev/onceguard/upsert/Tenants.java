package dev.onceguard.upsert;

import dev.onceguard.testservers.Database;
import dev.onceguard.testservers.TestDatabase;
import java.lang.reflect.Proxy;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.function.Supplier;
import javax.sql.DataSource;

/** A source that picks north's or south's database by the calling thread. */
final class Tenants implements AutoCloseable {

    enum Routing {
        /** A pool for each tenant, and none for a thread without one. */
        POOLS,
        /** One pool, whose connections are switched. A thread without a tenant gets an empty database. */
        SWITCHING
    }

    private final ThreadLocal<String> current = new ThreadLocal<>();
    private final List<TestDatabase> databases = new ArrayList<>();
    private final Map<String, Callable<Connection>> routes = new HashMap<>();

    Tenants(Database server, Routing routing) throws SQLException {
        if (routing == Routing.POOLS) {
            routes.put("north", newPool(server)::getConnection);
            routes.put("south", newPool(server)::getConnection);
            return;
        }
        DataSource shared = newPool(server);
        boolean hasSchemas = server == Database.POSTGRES || server == Database.H2;
        for (String tenant : new String[] {null, "north", "south"}) {
            String name = hasSchemas ? newSchema(tenant) : newCatalog(server);
            routes.put(tenant, () -> {
                Connection connection = shared.getConnection();
                if (hasSchemas) {
                    connection.setSchema(name);
                } else {
                    connection.setCatalog(name);
                }
                return connection;
            });
        }
    }

    DataSource source() {
        return (DataSource) Proxy.newProxyInstance(
                getClass().getClassLoader(), new Class<?>[] {DataSource.class}, (proxy, method, arguments) -> {
                    if (!method.getName().equals("getConnection")) {
                        throw new UnsupportedOperationException(method.getName());
                    }
                    if (!routes.containsKey(current.get())) {
                        throw new IllegalStateException("No route for " + current.get());
                    }
                    return routes.get(current.get()).call();
                });
    }

    void select(String tenant) {
        current.set(tenant);
    }

    <T> T as(String tenant, Supplier<T> work) {
        select(tenant);
        try {
            return work.get();
        } finally {
            current.remove();
        }
    }

    /** Returns the first column of the rows, if the statement has any. */
    List<String> sql(String tenant, String sql) throws Exception {
        try (Connection connection = routes.get(tenant).call();
                Statement statement = connection.createStatement()) {
            List<String> column = new ArrayList<>();
            if (statement.execute(sql)) {
                ResultSet rows = statement.getResultSet();
                while (rows.next()) {
                    column.add(rows.getString(1));
                }
            }
            return column;
        }
    }

    @Override
    public void close() {
        databases.forEach(TestDatabase::close);
    }

    private DataSource newPool(Database server) {
        TestDatabase database = server.create();
        databases.add(database);
        return database.pool(config -> config.setMaximumPoolSize(2));
    }

    private String newSchema(String tenant) {
        String name = "of_" + tenant;
        databases.get(0).execute("CREATE SCHEMA \"" + name + "\"");
        return name;
    }

    private String newCatalog(Database server) throws SQLException {
        try (Connection connection = newPool(server).getConnection()) {
            return connection.getCatalog();
        }
    }
}
