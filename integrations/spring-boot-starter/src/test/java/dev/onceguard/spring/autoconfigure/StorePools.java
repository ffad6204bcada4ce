package dev.onceguard.spring.autoconfigure;

import javax.sql.DataSource;
import org.springframework.beans.factory.ListableBeanFactory;

/** Shows tests of other packages where the SQL store borrows its connections. */
public final class StorePools {

    private StorePools() {}

    public static DataSource of(ListableBeanFactory application) {
        return application.getBean(StoreConnections.class).source();
    }

    public static DataSource beside(DataSource source, ListableBeanFactory application) {
        return StoreConnections.of(source, application).source();
    }
}
