package dev.onceguard.jdbc.internal.connection;

import dev.onceguard.jdbc.internal.pool.Reflection;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import javax.sql.DataSource;

/** What Spring's sources and transactions tell, where Spring is on the class path. */
final class Spring {

    private static final String SOURCES = "org.springframework.jdbc.datasource.";
    private static final Optional<Class<?>> DELEGATING = Reflection.load(SOURCES + "DelegatingDataSource");
    private static final Optional<Class<?>> AWARE = Reflection.load(SOURCES + "TransactionAwareDataSourceProxy");
    private static final Optional<Class<?>> LAZY = Reflection.load(SOURCES + "LazyConnectionDataSourceProxy");
    private static final Optional<Class<?>> ROUTER = Reflection.load(SOURCES + "lookup.AbstractRoutingDataSource");
    private static final Optional<Class<?>> TRANSACTIONS =
            Reflection.load("org.springframework.transaction.support.TransactionSynchronizationManager");

    private Spring() {}

    /** Leaves out the proxies that change when a connection is had, and not where it leads. */
    static DataSource behindProxies(DataSource source) {
        Optional<Class<?>> type = Optional.of(source.getClass());
        return (type.equals(AWARE) || type.equals(LAZY))
                        && Reflection.call(DELEGATING.orElseThrow(), source, "getTargetDataSource")
                                instanceof DataSource target
                ? behindProxies(target)
                : source;
    }

    static boolean lendsTransactions(DataSource source) {
        return AWARE.flatMap(type -> Reflection.unwrap(source, type)).isPresent();
    }

    /** Where a router sends the calling thread. It throws if that has no tenant, and the router no default. */
    static Optional<DataSource> currentTarget(DataSource source) {
        return router(source)
                .map(router -> (DataSource) Reflection.call(ROUTER.orElseThrow(), router, "determineTargetDataSource"));
    }

    /** Itself, and not behind a wrapper. */
    static boolean isRouter(DataSource source) {
        return ROUTER.filter(type -> type.isInstance(source)).isPresent();
    }

    static boolean callsDriver(DataSource source) {
        String name = source.getClass().getName();
        return name.equals(SOURCES + "DriverManagerDataSource")
                || name.equals(SOURCES + "SimpleDriverDataSource")
                || name.startsWith(SOURCES + "embedded.");
    }

    static List<DataSource> allTargets(DataSource source) {
        return router(source).stream()
                .flatMap(router -> Stream.concat(
                        ((Map<?, ?>) Reflection.call(ROUTER.orElseThrow(), router, "getResolvedDataSources"))
                                .values().stream(),
                        Stream.ofNullable(
                                Reflection.call(ROUTER.orElseThrow(), router, "getResolvedDefaultDataSource"))))
                .map(DataSource.class::cast)
                .distinct()
                .toList();
    }

    /** Whether the calling thread is in a transaction that may write. */
    static boolean isInTransaction() {
        return hasTransactionBound()
                // Spring calls a transaction active until its last callback has run.
                && (Boolean) askTransactions("isSynchronizationActive")
                && !(Boolean) askTransactions("isCurrentTransactionReadOnly");
    }

    static boolean hasTransactionBound() {
        return managesTransactions() && (Boolean) askTransactions("isActualTransactionActive");
    }

    static boolean managesTransactions() {
        return TRANSACTIONS.isPresent();
    }

    static boolean isInTransactionOn(DataSource source) {
        return isInTransaction()
                && ((Map<?, ?>) askTransactions("getResourceMap"))
                        .keySet().stream()
                                .anyMatch(key -> key instanceof DataSource bound && behindProxies(bound) == source);
    }

    private static Object askTransactions(String method) {
        return Reflection.call(TRANSACTIONS.orElseThrow(), null, method);
    }

    private static Optional<DataSource> router(DataSource source) {
        return ROUTER.flatMap(type -> Reflection.unwrap(source, type));
    }
}
