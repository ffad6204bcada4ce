package dev.onceguard.spring.internal.reactive;

import dev.onceguard.spring.internal.transaction.WriteProbe;
import io.r2dbc.spi.Connection;
import io.r2dbc.spi.ConnectionFactory;
import io.r2dbc.spi.R2dbcException;
import io.r2dbc.spi.ValidationDepth;
import java.time.Duration;
import org.springframework.r2dbc.connection.ConnectionHolder;
import org.springframework.r2dbc.connection.R2dbcTransactionManager;
import org.springframework.transaction.reactive.TransactionSynchronizationManager;
import org.springframework.util.ClassUtils;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/** Asks the database of a reactive transaction what {@link WriteProbe} asks over JDBC. One that cannot say has been written to. */
class DatabaseProbe {

    private static final boolean HAS_R2DBC =
            ClassUtils.isPresent("org.springframework.r2dbc.connection.R2dbcTransactionManager", null);

    static DatabaseProbe of(Object manager, TransactionSynchronizationManager transaction) {
        return HAS_R2DBC ? R2dbc.probeOf(manager, transaction) : new DatabaseProbe();
    }

    Mono<Boolean> hasWritten() {
        return Mono.just(true);
    }

    /** After a failed commit: a server that refused it still answers, and one whose reply was lost does not. */
    Mono<Boolean> isStillThere() {
        return Mono.just(true);
    }

    private static final class R2dbc extends DatabaseProbe {

        private static final Duration PATIENCE = Duration.ofSeconds(5);

        private final Connection connection;

        private R2dbc(Connection connection) {
            this.connection = connection;
        }

        static DatabaseProbe probeOf(Object manager, TransactionSynchronizationManager transaction) {
            ConnectionFactory factory =
                    manager instanceof R2dbcTransactionManager r2dbc ? r2dbc.getConnectionFactory() : null;
            return factory != null && transaction.getResource(factory) instanceof ConnectionHolder holder
                    ? new R2dbc(holder.getConnection())
                    : new DatabaseProbe();
        }

        @Override
        Mono<Boolean> hasWritten() {
            String query =
                    WriteProbe.TRANSACTION_IDS.get(connection.getMetadata().getDatabaseProductName());
            return query == null
                    ? super.hasWritten()
                    : Flux.from(connection.createStatement(query).execute())
                            .concatMap(result -> result.map(row -> row.get(0) != null))
                            .last(true)
                            .onErrorReturn(
                                    e -> e instanceof R2dbcException error
                                            && WriteProbe.ABORTED.equals(error.getSqlState()),
                                    false);
        }

        @Override
        Mono<Boolean> isStillThere() {
            return Mono.from(connection.validate(ValidationDepth.REMOTE))
                    .timeout(PATIENCE)
                    .onErrorReturn(false);
        }
    }
}
