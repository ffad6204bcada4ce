package dev.onceguard.examples.live;

import java.util.concurrent.Callable;
import javax.sql.DataSource;

/** The usual mistake: nothing stops a rival between the check and the insert. */
final class CheckThenInsert implements Scenario {

    @Override
    public String table() {
        return PREFIX + "unindexed";
    }

    @Override
    public Callable<String> job(DataSource dataSource, Worker worker) {
        return () -> {
            if (Show.CONTESTED.isIn(dataSource, table())) {
                return "Skipped";
            }
            Show.CONTESTED.insertInto(dataSource, table());
            return "Inserted";
        };
    }
}
