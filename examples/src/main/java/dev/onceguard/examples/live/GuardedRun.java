package dev.onceguard.examples.live;

import dev.onceguard.IdempotencyGuard;
import dev.onceguard.IdempotencyKey;
import dev.onceguard.IdempotencyScope;
import dev.onceguard.OperationInProgressException;
import dev.onceguard.PayloadFingerprint;
import dev.onceguard.ResultCodec;
import dev.onceguard.Run;
import dev.onceguard.examples.live.Step.Status;
import dev.onceguard.jdbc.JdbcIdempotencyStore;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.Callable;
import javax.sql.DataSource;

/** Both workers sell the ticket of one order. Its table has no unique index, so only the guard keeps it to one. */
final class GuardedRun implements Scenario {

    private static final String RECORDS = PREFIX + "records";
    private static final int MAX_TRIES = 10;

    @Override
    public String table() {
        return PREFIX + "tickets";
    }

    @Override
    public List<String> otherTables() {
        return List.of(RECORDS);
    }

    @Override
    public Callable<String> job(DataSource dataSource, Worker worker) {
        JdbcIdempotencyStore store =
                JdbcIdempotencyStore.builder(dataSource).table(RECORDS).build();
        store.migrate();
        // A viewer may take any time between two steps, and renewals would write behind the page's back.
        IdempotencyGuard guard = IdempotencyGuard.builder(store)
                .lease(Duration.ofHours(12))
                .maxRunTime(Duration.ZERO)
                .build();
        return () -> {
            for (int tries = 0; tries < MAX_TRIES; tries++) {
                try {
                    Run<String> run = sell(guard, dataSource, worker.name());
                    return (run.replayed() ? "Replayed: " : "Ran: ") + run.value();
                } catch (OperationInProgressException e) {
                    worker.report(Status.ANSWER, "In progress: come back later");
                    worker.hold("", List.of()).end(Status.DONE, "Comes back with the same key");
                }
            }
            return "Gave up";
        };
    }

    private Run<String> sell(IdempotencyGuard guard, DataSource dataSource, String seller) throws SQLException {
        return guard.run(
                IdempotencyScope.of("tickets"),
                IdempotencyKey.of("order-1"),
                PayloadFingerprint.of(Show.CONTESTED.toString()),
                ResultCodec.string(),
                reservation -> {
                    Show.CONTESTED.insertInto(dataSource, table());
                    return "ticket sold by " + seller;
                });
    }
}
