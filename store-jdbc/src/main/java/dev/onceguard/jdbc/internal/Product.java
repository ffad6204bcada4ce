package dev.onceguard.jdbc.internal;

import dev.onceguard.StoreUnavailableException;
import java.sql.Connection;
import java.sql.DatabaseMetaData;
import java.sql.SQLException;
import java.util.Arrays;
import java.util.Objects;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** The databases that the store supports, each with its oldest version. */
public enum Product {
    MYSQL(8, 0, 19),
    MARIADB(10, 6, 0),
    POSTGRESQL(14, 0, 0),
    H2(2, 2, 0);

    /** They speak another's protocol, but lock and commit in their own ways. */
    private static final Pattern LOOKALIKES = Pattern.compile(
            "TiDB|Vitess|PlanetScale|OceanBase|SingleStore|MemSQL|Dolt|Doris|StarRocks|ClickHouse|Xpand"
                    + "|CockroachDB|-YB-|Yugabyte|Redshift|Greenplum|Cloudberry|CrateDB|Materialize|RisingWave|QuestDB",
            Pattern.CASE_INSENSITIVE);

    /** MariaDB puts 5.5.5 before its version for MySQL's clients. */
    private static final Pattern NUMBER =
            Pattern.compile("(?:5\\.5\\.5-)?(\\d{1,9})(?:\\.(\\d{1,9}))?(?:\\.(\\d{1,9}))?");

    private final int major;
    private final int minor;
    private final int patch;

    Product(int major, int minor, int patch) {
        this.major = major;
        this.minor = minor;
        this.patch = patch;
    }

    public static Product detect(Connection connection) throws SQLException {
        DatabaseMetaData database = connection.getMetaData();
        String name = database.getDatabaseProductName();
        String greeting = database.getDatabaseProductVersion();
        if (LOOKALIKES.matcher(greeting).find()) {
            throw unsupported(name, greeting);
        }
        // A driver knows only the greeting, in which a proxy or a lookalike gives whatever version it likes.
        return switch (name) {
            // ProxySQL answers a bare SELECT VERSION() itself.
            case "MySQL", "MariaDB" -> of("MySQL", ask(connection, "SELECT CONCAT(VERSION())"));
            case "PostgreSQL" -> of(name, ask(connection, "SELECT version()"));
            default -> of(name, greeting);
        };
    }

    private static String ask(Connection connection, String query) throws SQLException {
        return Sql.of(query).query(connection, row -> row.getString(1)).get(0);
    }

    public static Product of(String name, String version) {
        Product product = switch (name) {
            case "MySQL", "MariaDB" -> (name + version).contains("MariaDB") ? MARIADB : MYSQL;
            case "PostgreSQL" -> POSTGRESQL;
            case "H2" -> H2;
            default -> throw unsupported(name, version);
        };
        if (LOOKALIKES.matcher(version).find() || !product.isRecentEnough(version)) {
            throw unsupported(name, version);
        }
        return product;
    }

    private boolean isRecentEnough(String version) {
        Matcher number = NUMBER.matcher(version);
        if (!number.find()) {
            return false;
        }
        int[] parts = new int[3];
        Arrays.setAll(parts, i -> number.group(i + 1) == null ? 0 : Integer.parseInt(number.group(i + 1)));
        return Arrays.compare(parts, new int[] {major, minor, patch}) >= 0;
    }

    private static StoreUnavailableException unsupported(String name, String version) {
        return new StoreUnavailableException(
                "Onceguard does not support " + name + " (" + version
                        + "). It supports MySQL 8.0.19, MariaDB 10.6,"
                        + " PostgreSQL 14, H2 2.2, and their later versions.",
                null);
    }

    /** The own limits of MySQL's and MariaDB's drivers give no code, and the latter's is only a cause. */
    public static boolean isOverPacketLimit(SQLException error) {
        return Stream.<Throwable>iterate(error, Objects::nonNull, Throwable::getCause)
                .limit(5)
                .anyMatch(cause ->
                        cause.getClass().getSimpleName().matches("PacketTooBigException|.*MaxAllowedPacketException"));
    }
}
