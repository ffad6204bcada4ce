package dev.onceguard.jdbc.internal.connection;

import dev.onceguard.StoreUnavailableException;
import dev.onceguard.jdbc.internal.database.Database;
import dev.onceguard.jdbc.internal.database.h2.H2;
import dev.onceguard.jdbc.internal.database.mysql.MySql;
import dev.onceguard.jdbc.internal.database.postgres.Postgres;
import dev.onceguard.jdbc.internal.database.sqlite.Sqlite;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.Arrays;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/** The list of databases, and which of them a connection leads to. */
public final class SupportedDatabases {

    static final List<Database> ALL =
            List.of(new MySql(false), new MySql(true), new Postgres(), new H2(), new Sqlite());

    /** They speak another's protocol, but lock and commit in their own ways. */
    private static final Pattern LOOKALIKES = Pattern.compile(
            "TiDB|Vitess|PlanetScale|OceanBase|SingleStore|MemSQL|Dolt|Doris|StarRocks|ClickHouse|Xpand"
                    + "|CockroachDB|-YB-|Yugabyte|Redshift|Greenplum|Cloudberry|CrateDB|Materialize|RisingWave|QuestDB",
            Pattern.CASE_INSENSITIVE);

    private static final Pattern NUMBER = Pattern.compile("(\\d{1,9})(?:\\.(\\d{1,9}))?(?:\\.(\\d{1,9}))?");

    private SupportedDatabases() {}

    /** Asks the server, and refuses one that is unknown, too old or a lookalike. */
    public static Database detect(Connection connection) throws SQLException {
        String greeting = connection.getMetaData().getDatabaseProductVersion();
        if (LOOKALIKES.matcher(greeting).find()) {
            throw unsupported(connection.getMetaData().getDatabaseProductName(), greeting);
        }
        Database named = named(connection);
        return of(named.name(), named.version(connection));
    }

    /** Goes by the driver's word, which costs no round trip and is enough for questions about the session. */
    public static Database named(Connection connection) throws SQLException {
        String name = connection.getMetaData().getDatabaseProductName();
        for (Database database : ALL) {
            if (database.isNamed(name)) {
                return database;
            }
        }
        throw unsupported(name, connection.getMetaData().getDatabaseProductVersion());
    }

    static Database of(String name, String version) {
        for (Database database : ALL) {
            int[] oldest =
                    numbers(database.oldestRelease().substring(database.name().length()));
            boolean isRecent = Arrays.compare(numbers(database.ownVersion(version)), oldest) >= 0;
            if (database.isNamed(name)
                    && isRecent
                    && !LOOKALIKES.matcher(version).find()) {
                return database;
            }
        }
        throw unsupported(name, version);
    }

    public static boolean isInMemory(Connection connection) throws SQLException {
        String url = String.valueOf(connection.getMetaData().getURL());
        return ALL.stream().anyMatch(database -> database.isInMemory(url));
    }

    private static int[] numbers(String version) {
        Matcher number = NUMBER.matcher(version);
        int[] parts = new int[3];
        if (number.find()) {
            Arrays.setAll(parts, i -> number.group(i + 1) == null ? 0 : Integer.parseInt(number.group(i + 1)));
        }
        return parts;
    }

    private static StoreUnavailableException unsupported(String name, String version) {
        String oldest = ALL.stream().map(Database::oldestRelease).collect(Collectors.joining(", "));
        return new StoreUnavailableException(
                "Onceguard does not support " + name + " (" + version + "). It supports " + oldest
                        + ", and their later versions.",
                null);
    }
}
