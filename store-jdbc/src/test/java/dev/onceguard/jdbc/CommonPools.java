package dev.onceguard.jdbc;

import com.alibaba.druid.pool.DruidDataSource;
import com.mchange.v2.c3p0.ComboPooledDataSource;
import com.zaxxer.hikari.HikariDataSource;
import io.agroal.api.AgroalDataSource;
import io.agroal.api.configuration.supplier.AgroalDataSourceConfigurationSupplier;
import java.sql.DriverManager;
import java.util.List;
import javax.sql.DataSource;
import org.apache.commons.dbcp2.BasicDataSource;

final class CommonPools {

    private CommonPools() {}

    /** With their default settings otherwise. */
    static List<DataSource> ofOneConnection(String url) throws Exception {
        String driver = DriverManager.getDriver(url).getClass().getName();
        var hikari = new HikariDataSource();
        hikari.setJdbcUrl(url);
        hikari.setMaximumPoolSize(1);
        var tomcat = new org.apache.tomcat.jdbc.pool.DataSource();
        tomcat.setUrl(url);
        tomcat.setDriverClassName(driver);
        tomcat.setMaxActive(1);
        var dbcp = new BasicDataSource();
        dbcp.setUrl(url);
        dbcp.setMaxTotal(1);
        var c3p0 = new ComboPooledDataSource();
        c3p0.setJdbcUrl(url);
        c3p0.setMinPoolSize(1);
        c3p0.setMaxPoolSize(1);
        var druid = new DruidDataSource();
        druid.setUrl(url);
        druid.setMaxActive(1);
        var agroal = AgroalDataSource.from(new AgroalDataSourceConfigurationSupplier()
                .connectionPoolConfiguration(
                        pool -> pool.maxSize(1).connectionFactoryConfiguration(factory -> factory.jdbcUrl(url))));
        return List.of(hikari, tomcat, dbcp, c3p0, druid, agroal);
    }

    static void close(DataSource pool) throws Exception {
        pool.getClass().getMethod("close").invoke(pool);
    }
}
