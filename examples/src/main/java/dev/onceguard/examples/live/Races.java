package dev.onceguard.examples.live;

import com.zaxxer.hikari.HikariDataSource;
import java.sql.DatabaseMetaData;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.UUID;
import org.jdbi.v3.core.Jdbi;

/** The three races, by the names that the page knows, and their database. */
final class Races implements AutoCloseable {

    record View(String database, Map<String, Race.View> races) {}

    private final HikariDataSource pool = new HikariDataSource();
    private final Map<String, Race> races = new LinkedHashMap<>();
    private String database = "";

    private Races() {}

    /** A blank URL stands for H2 in memory. */
    static Races on(String jdbcUrl) throws InterruptedException {
        Races opened = new Races();
        try {
            opened.start(jdbcUrl.isBlank() ? inMemory() : jdbcUrl);
            return opened;
        } catch (RuntimeException e) {
            opened.pool.close();
            throw e;
        }
    }

    /** With its usual two seconds, H2 would give up on a lock while the viewer is still reading. */
    private static String inMemory() {
        return "jdbc:h2:mem:" + UUID.randomUUID() + ";MODE=MySQL;LOCK_TIMEOUT=600000;DB_CLOSE_ON_EXIT=FALSE";
    }

    private void start(String jdbcUrl) throws InterruptedException {
        pool.setJdbcUrl(jdbcUrl);
        database =
                Jdbi.create(pool).withHandle(handle -> handle.queryMetadata(DatabaseMetaData::getDatabaseProductName));
        races.put("check", new Race(new CheckThenInsert(), pool));
        races.put("upsert", new Race(new AtomicUpsert(), pool));
        races.put("guard", new Race(new GuardedRun(), pool));
        for (Race race : races.values()) {
            race.start();
        }
    }

    synchronized boolean hasAll(List<String> names) {
        return races.keySet().containsAll(names);
    }

    synchronized void step(String name) throws InterruptedException {
        Objects.requireNonNull(races.get(name)).step();
    }

    synchronized void reset(String name) throws InterruptedException {
        races.put(name, Objects.requireNonNull(races.get(name)).again());
    }

    synchronized View view() {
        Map<String, Race.View> views = new LinkedHashMap<>();
        races.forEach((name, race) -> views.put(name, race.view()));
        return new View(database, views);
    }

    @Override
    public synchronized void close() {
        try (pool) {
            for (Race race : races.values()) {
                race.stop();
                race.dropTables();
            }
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }
}
