package dev.onceguard.spring.autoconfigure;

import com.zaxxer.hikari.HikariDataSource;
import com.zaxxer.hikari.util.Credentials;
import dev.onceguard.spring.internal.StandIn;
import dev.onceguard.spring.internal.Types;
import dev.onceguard.spring.internal.transaction.SpringTransactions;
import javax.sql.DataSource;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.springframework.beans.factory.ListableBeanFactory;

/**
 * Where the SQL store borrows its connections. Under JPA's open-in-view a request keeps its connection to the end, so as
 * many requests as the application's pool has connections would all wait for a second one.
 */
record StoreConnections(DataSource source, Runnable closer) implements AutoCloseable {

    private static final String OPEN_IN_VIEW = "org.springframework.orm.jpa.support.OpenEntityManagerInView";

    static StoreConnections of(DataSource application, ListableBeanFactory beans) {
        if (Types.hasBean(beans, OPEN_IN_VIEW + "Interceptor") || Types.hasBean(beans, OPEN_IN_VIEW + "Filter")) {
            Log log = LogFactory.getLog(StoreConnections.class);
            // Any other wrapper may route or sign in for each caller.
            DataSource pool = SpringTransactions.behindProxies(application);
            if (pool.getClass().getName().equals("com.zaxxer.hikari.HikariDataSource")) {
                log.info("Onceguard has a small connection pool of its own, since spring.jpa.open-in-view is on.");
                return SecondPool.beside(pool);
            }
            log.warn(
                    "With spring.jpa.open-in-view, a request keeps its connection while Onceguard borrows another, which"
                            + " can exhaust the pool. Turn it off, or define a JdbcIdempotencyStore bean on a pool of its own.");
        }
        return new StoreConnections(StandIn.behind(application, DataSource.class), () -> {});
    }

    @Override
    public void close() {
        closer.run();
    }

    private static final class SecondPool extends HikariDataSource {

        /** Merged calls need one for each kind, and one more goes alone. */
        private static final int MOST_CONNECTIONS = 5;

        private final HikariDataSource first;

        private SecondPool(HikariDataSource first) {
            this.first = first;
        }

        static StoreConnections beside(DataSource application) {
            HikariDataSource first = (HikariDataSource) application;
            SecondPool second = new SecondPool(first);
            first.copyStateTo(second);
            second.setPoolName(first.getPoolName() == null ? "onceguard" : first.getPoolName() + "-onceguard");
            second.setMaximumPoolSize(MOST_CONNECTIONS);
            second.setMinimumIdle(1);
            second.setAutoCommit(true);
            return new StoreConnections(second, second::close);
        }

        /** They may be rotated while the application runs. */
        @Override
        public Credentials getCredentials() {
            return first.getCredentials();
        }

        @Override
        public String getUsername() {
            return first.getUsername();
        }

        @Override
        public String getPassword() {
            return first.getPassword();
        }
    }
}
