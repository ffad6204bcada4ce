package dev.onceguard.examples.concerts;

import com.zaxxer.hikari.HikariDataSource;
import java.io.IOException;
import java.util.function.Consumer;
import javax.sql.DataSource;

/** Loads both feeds into an H2 database in memory, and then the second again. */
public final class Concerts {

    private Concerts() {}

    public static void main(String[] args) throws IOException {
        try (HikariDataSource dataSource = new HikariDataSource()) {
            dataSource.setJdbcUrl("jdbc:h2:mem:concerts;MODE=MySQL");
            run(dataSource, System.out::println);
        }
    }

    static void run(DataSource dataSource, Consumer<String> log) throws IOException {
        ConcertLoader loader = new ConcertLoader(dataSource, log);
        loader.createTables();
        loader.load(Feeds.BOX_OFFICE);
        loader.load(Feeds.RESELLER);
        loader.load(Feeds.RESELLER);
    }
}
