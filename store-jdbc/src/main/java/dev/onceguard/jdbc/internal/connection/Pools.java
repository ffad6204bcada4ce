package dev.onceguard.jdbc.internal.connection;

import java.util.List;
import java.util.Optional;
import java.util.Set;
import javax.sql.DataSource;

/** The sources that are known to lead to one database, and to hand out connections of their own. */
final class Pools {

    /** A subclass does not count, since it may pick a database by thread. */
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
            "org.springframework.jdbc.datasource.DriverManagerDataSource",
            "org.springframework.jdbc.datasource.SimpleDriverDataSource",
            "org.springframework.jdbc.datasource.embedded.EmbeddedDatabaseFactory$EmbeddedDataSourceProxy");

    private static final List<Class<?>> PRESENT = NAMES.stream()
            .sorted()
            .flatMap(name -> Reflection.load(name).stream())
            .toList();

    private Pools() {}

    static boolean isKnown(DataSource source) {
        return NAMES.contains(source.getClass().getName());
    }

    static boolean isClosed(DataSource source) {
        try {
            return isKnown(source)
                    && Boolean.TRUE.equals(
                            source.getClass().getMethod("isClosed").invoke(source));
        } catch (ReflectiveOperationException doesNotSay) {
            return false;
        }
    }

    /** The pool that this wrapper says it has behind it, for the calling thread. */
    static Optional<DataSource> behind(DataSource wrapper) {
        return PRESENT.stream()
                .flatMap(type -> Reflection.unwrap(wrapper, type).stream())
                .findFirst();
    }
}
