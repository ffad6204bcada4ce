package dev.onceguard.testservers;

import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/** The database servers that tests can ask for. Each starts on first use and stops with the JVM. */
public enum Database {
    MYSQL_9,
    MYSQL_8_4,
    MYSQL_8_0,
    MARIADB,
    POSTGRES,
    /** A file in a temporary folder. It is open, in one JVM at a time, while that JVM has a connection to it. */
    H2,
    /** A file in a temporary folder, with the driver's defaults. Several JVMs may have it open. */
    SQLITE;

    private static final Map<Database, ServerSource> SOURCES = new ConcurrentHashMap<>();

    /**
     * Creates an empty database with a unique name. Where the server cannot be had, this aborts the test, or fails it
     * if the environment has {@code CI=true}.
     */
    public TestDatabase create() {
        return new TestDatabase(
                switch (this) {
                    case H2 -> H2File.create();
                    case SQLITE -> SqliteFile.create();
                    default -> ServerDatabase.createOn(JdbcUrl.parse(source().url()));
                });
    }

    private ServerSource source() {
        return SOURCES.computeIfAbsent(this, unused -> new ServerSource(name(), recipe()));
    }

    ServerRecipe recipe() {
        return switch (this) {
            case MYSQL_9 -> new MySql("9");
            case MYSQL_8_4 -> new MySql("8.4");
            case MYSQL_8_0 -> new MySql("8.0");
            case MARIADB -> new MariaDb();
            case POSTGRES -> new Postgres();
            case H2, SQLITE -> throw new IllegalStateException(this + " has no server");
        };
    }
}
