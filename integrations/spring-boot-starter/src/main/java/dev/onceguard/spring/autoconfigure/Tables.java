package dev.onceguard.spring.autoconfigure;

import dev.onceguard.StoreUnavailableException;
import dev.onceguard.jdbc.JdbcIdempotencyStore;
import dev.onceguard.jdbc.internal.connection.SupportedDatabases;
import dev.onceguard.jdbc.internal.schema.MissingTableException;
import dev.onceguard.spring.internal.SetupException;
import dev.onceguard.store.RecordId;
import java.sql.Connection;
import java.sql.SQLException;
import javax.sql.DataSource;
import org.apache.commons.logging.LogFactory;
import org.jspecify.annotations.Nullable;

/** Creates the SQL store's table where that is wanted, and otherwise checks that it is there. */
final class Tables {

    private Tables() {}

    static void prepare(JdbcIdempotencyStore store, @Nullable DataSource source, OnceguardProperties.Jdbc settings) {
        boolean embedded = isEmbedded(source);
        if (embedded) {
            LogFactory.getLog(Tables.class)
                    .warn(
                            "Onceguard keeps its records in an in-memory database. After a restart, or on a second instance, a retry runs again.");
        }
        if (areCreated(embedded, settings)) {
            store.migrate();
            return;
        }
        try {
            store.find(RecordId.of(new byte[32]));
        } catch (StoreUnavailableException e) {
            if (e.getCause() instanceof MissingTableException cause) {
                throw new SetupException(
                        "Onceguard's table is missing: " + cause.getMessage(),
                        "Set onceguard.jdbc.initialize-schema=always, or copy your database's script from META-INF/onceguard in the onceguard-store-jdbc jar to your Flyway or Liquibase migrations.");
            }
            // An application may start while its database is down.
            LogFactory.getLog(Tables.class).warn("Onceguard could not check its table: " + e.getMessage());
        }
    }

    static boolean areCreated(boolean embedded, OnceguardProperties.Jdbc settings) {
        return settings.initializeSchema() == OnceguardProperties.InitializeSchema.ALWAYS
                || (settings.initializeSchema() == OnceguardProperties.InitializeSchema.EMBEDDED && embedded);
    }

    /** In memory, as Boot has it. Boot 4 keeps its own test in a module that an application with a DataSource may lack. */
    static boolean isEmbedded(@Nullable DataSource source) {
        if (source == null) {
            return false;
        }
        try (Connection connection = source.getConnection()) {
            return SupportedDatabases.isInMemory(connection);
        } catch (SQLException | IllegalStateException e) { // The latter from a router that has no default.
            return false;
        }
    }
}
