package dev.onceguard.examples.live;

import java.util.List;
import java.util.concurrent.Callable;
import javax.sql.DataSource;

/** What both workers of a race do, and the table that shows how it ended. */
interface Scenario {

    /** Every table of the demo starts with this, and it touches no other. */
    String PREFIX = "onceguard_live_";

    String table();

    /** The table's definition, after its id and the show's three columns. */
    default String constraints() {
        return "";
    }

    /** Whatever else {@link #job} has created. */
    default List<String> otherTables() {
        return List.of();
    }

    /** Sets up one worker's job, which returns its answer. Workers share only the database, as two servers would. */
    Callable<String> job(DataSource dataSource, Worker worker);
}
