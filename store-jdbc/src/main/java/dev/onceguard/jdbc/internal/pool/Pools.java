package dev.onceguard.jdbc.internal.pool;

import java.sql.SQLException;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import javax.sql.DataSource;

/** The sources that are known to lead to one database, and to hand out connections of their own. */
public final class Pools {

    private static final Set<String> NAMES = Set.of(
            "com.zaxxer.hikari.HikariDataSource",
            "org.apache.tomcat.jdbc.pool.DataSource",
            "org.apache.commons.dbcp2.BasicDataSource",
            "org.apache.tomcat.dbcp.dbcp2.BasicDataSource",
            "com.mchange.v2.c3p0.ComboPooledDataSource",
            "com.alibaba.druid.pool.DruidDataSource",
            "io.agroal.pool.DataSource",
            "oracle.ucp.jdbc.PoolDataSourceImpl",
            "org.vibur.dbcp.ViburDBCPDataSource",
            "com.mysql.cj.jdbc.MysqlDataSource",
            "org.mariadb.jdbc.MariaDbDataSource",
            "org.mariadb.jdbc.MariaDbPoolDataSource",
            "org.postgresql.ds.PGSimpleDataSource",
            "org.h2.jdbcx.JdbcDataSource",
            "org.h2.jdbcx.JdbcConnectionPool",
            "org.sqlite.SQLiteDataSource",
            "org.springframework.jdbc.datasource.DriverManagerDataSource",
            "org.springframework.jdbc.datasource.SimpleDriverDataSource",
            "org.springframework.jdbc.datasource.embedded.EmbeddedDatabaseFactory$EmbeddedDataSourceProxy");

    private static final List<Class<?>> PRESENT = NAMES.stream()
            .sorted()
            .flatMap(name -> Reflection.load(name).stream())
            .toList();

    private static final ClassValue<Optional<Class<?>>> KINDS = new ClassValue<>() {
        @Override
        protected Optional<Class<?>> computeValue(Class<?> type) {
            Class<?> kind = type;
            // A subclass that lends in a way of its own may pick a database by thread.
            while (kind != null && !NAMES.contains(kind.getName()) && !overridesLending(kind)) {
                kind = kind.getSuperclass();
            }
            return Optional.<Class<?>>ofNullable(kind).filter(found -> NAMES.contains(found.getName()));
        }
    };

    private Pools() {}

    private static boolean overridesLending(Class<?> type) {
        return Stream.of(type.getDeclaredMethods())
                .anyMatch(method -> method.getName().startsWith("getConnection"));
    }

    static Optional<Class<?>> kindOf(DataSource source) {
        return KINDS.get(source.getClass());
    }

    public static boolean isKnown(DataSource source) {
        return kindOf(source).isPresent();
    }

    public static boolean isClosed(DataSource source) {
        try {
            return isKnown(source) && Boolean.TRUE.equals(Reflection.get(source, "isClosed"));
        } catch (SQLException | LinkageError doesNotSay) {
            return false;
        }
    }

    /** The pool that this wrapper says it has behind it, for the calling thread. */
    public static Optional<DataSource> behind(DataSource wrapper) {
        return PRESENT.stream()
                .flatMap(type -> Reflection.unwrap(wrapper, type).stream())
                .findFirst();
    }
}
