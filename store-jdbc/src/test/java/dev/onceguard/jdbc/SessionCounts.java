package dev.onceguard.jdbc;

import dev.onceguard.jdbc.internal.Sql;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.Map;
import java.util.TreeMap;
import javax.sql.DataSource;

/** What MySQL received on the only connection of a pool: all statements as "Questions", and each kind as "Com_". */
final class SessionCounts {

    interface Work {
        void run() throws Exception;
    }

    private SessionCounts() {}

    static Map<String, Long> during(DataSource oneConnection, Work work) throws Exception {
        Map<String, Long> before = read(oneConnection);
        work.run();
        Map<String, Long> counts = read(oneConnection);
        counts.replaceAll((name, count) -> count - before.get(name));
        // The reading itself, and the pool's ping of a connection that sat idle, which is no statement.
        counts.merge("Questions", -1L, Long::sum);
        counts.remove("Com_show_status");
        counts.remove("Com_admin_commands");
        counts.values().removeIf(count -> count == 0);
        return counts;
    }

    private static Map<String, Long> read(DataSource source) throws SQLException {
        try (Connection connection = source.getConnection()) {
            Map<String, Long> counts = new TreeMap<>();
            Sql.of("SHOW SESSION STATUS WHERE variable_name LIKE 'Com\\_%' OR variable_name = 'Questions'")
                    .query(connection, row -> counts.put(row.getString(1), row.getLong(2)));
            return counts;
        }
    }
}
