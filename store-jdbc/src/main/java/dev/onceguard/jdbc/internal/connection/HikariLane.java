package dev.onceguard.jdbc.internal.connection;

import java.util.Map;
import java.sql.Connection;
import java.util.concurrent.Semaphore;
import javax.sql.DataSource;
import java.util.Collections;
import java.lang.reflect.InvocationTargetException;
import org.jspecify.annotations.Nullable;
import java.sql.SQLException;
import java.util.Optional;
import java.util.WeakHashMap;
import java.sql.SQLTransientConnectionException;
import java.lang.reflect.Method;
import java.sql.Statement;
import dev.onceguard.jdbc.internal.Undo;
/**
 * Gets a connection for a renewal or a result past a HikariCP pool that the application has drained, or that is slow to
 * reconnect after an outage. It is opened as the pool opens its own, and closed after one use, so the pool loses none.
 */
final class HikariLane {

    private static final Optional<Class<?>> SOURCE = Reflection.load("com.zaxxer.hikari.HikariDataSource");
    private static final long PATIENCE_MILLIS = 100;

    /** For each pool, whichever stores and tenants use it. */
    private static final int MOST_SPARES = 3;

    private static final Map<DataSource, Semaphore> SPARES = Collections.synchronizedMap(new WeakHashMap<>());

    private static final ClassValue<Method> TIMED_BORROW = new ClassValue<>() {
        @Override
        protected Method computeValue(Class<?> pool) {
            try {
                return pool.getMethod("getConnection", long.class);
            } catch (NoSuchMethodException e) {
                throw new LinkageError("This HikariCP is not supported", e);
            }
        }
    };

    private final DataSource source;
    private final Object pool;

    private HikariLane(DataSource source, Object pool) {
        this.source = source;
        this.pool = pool;
    }

    /** Empty unless the source is HikariCP's, has started, and is not closed. */
    static Optional<HikariLane> of(DataSource source) {
        if (SOURCE.filter(type -> type.isInstance(source)).isEmpty() || (Boolean) Reflection.get(source, "isClosed")) {
            return Optional.empty();
        }
        return Optional.ofNullable(Reflection.get(source, "getHikariPoolMXBean")).map(pool -> new HikariLane(source, pool));
    }

    boolean isDrained() {
        return (Integer) Reflection.get(pool, "getIdleConnections") == 0;
    }

    Loan lend() throws SQLException {
        long deadline = System.nanoTime() + Deadline.FOR_AN_ANSWER.toNanos();
        while (true) {
            try {
                Connection pooled = borrow();
                return new Loan(pooled, pooled::close);
            } catch (SQLTransientConnectionException drained) {
                Semaphore spares = SPARES.computeIfAbsent(source, unused -> new Semaphore(MOST_SPARES));
                if ((Boolean) Reflection.get(source, "isClosed")) {
                    throw drained;
                }
                if (spares.tryAcquire()) {
                    try {
                        return openSpare(spares);
                    } catch (SQLException e) {
                        // A server that is up but full may yet let a connection of the pool come free.
                        if ((Integer) Reflection.get(pool, "getActiveConnections") == 0) {
                            throw e;
                        }
                    }
                }
                if (System.nanoTime() - deadline >= 0) {
                    throw drained;
                }
            }
        }
    }

    private Connection borrow() throws SQLException {
        try {
            return (Connection) TIMED_BORROW.get(pool.getClass()).invoke(pool, PATIENCE_MILLIS);
        } catch (InvocationTargetException e) {
            throw e.getCause() instanceof SQLException thrown ? thrown : new SQLException(e.getCause());
        } catch (IllegalAccessException e) {
            throw new LinkageError("This HikariCP is not supported", e);
        }
    }

    /** Gives the permit back when the loan ends, or if there is none. */
    private Loan openSpare(Semaphore spares) throws SQLException {
        Connection spare;
        try {
            DataSource driver = (DataSource) Reflection.get(pool, "getUnwrappedDataSource");
            String user = setting("getUsername");
            spare = user == null ? driver.getConnection() : driver.getConnection(user, setting("getPassword"));
        } catch (Throwable e) {
            spares.release();
            throw e;
        }
        return new Loan(spare, () -> {
                    try (Undo release = spares::release) {
                        spare.close();
                    }
                })
                .checked(this::prepare);
    }

    private void prepare(Connection spare) throws SQLException {
        spare.setNetworkTimeout(Runnable::run, (int) Deadline.FOR_AN_ANSWER.toMillis());
        String catalog = setting("getCatalog");
        if (catalog != null) {
            spare.setCatalog(catalog);
        }
        String schema = setting("getSchema");
        if (schema != null) {
            spare.setSchema(schema);
        }
        String initSql = setting("getConnectionInitSql");
        if (initSql != null) {
            try (Statement statement = spare.createStatement()) {
                statement.execute(initSql);
            }
        }
    }

    private @Nullable String setting(String getter) {
        return (String) Reflection.get(source, getter);
    }
}
