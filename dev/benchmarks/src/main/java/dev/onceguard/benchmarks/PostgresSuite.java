package dev.onceguard.benchmarks;

import dev.dbos.transact.DBOS;
import dev.dbos.transact.config.DBOSConfig;
import dev.dbos.transact.context.WorkflowOptions;
import dev.dbos.transact.workflow.Workflow;
import dev.onceguard.IdempotencyGuard;
import dev.onceguard.testservers.Database;
import dev.onceguard.testservers.TestDatabase;

/** First runs on PostgreSQL, against a DBOS Transact workflow with no steps, whose id is the key. */
final class PostgresSuite {

    /** Public, for DBOS's proxy. */
    public interface Orders {
        String place();
    }

    /** Public, for DBOS's proxy. */
    public static final class OrderWorkflow implements Orders {
        @Override
        @Workflow
        public String place() {
            return RESULT;
        }
    }

    private static final String RESULT = "x".repeat(Workload.RESULT.length);

    private PostgresSuite() {}

    static void run(Report report) throws Exception {
        try (TestDatabase database = Database.POSTGRES.create();
                // No admin server and no conductor, so it talks to the database alone. LISTEN would take a connection.
                DBOS dbos = new DBOS(DBOSConfig.defaults("benchmark")
                        .withDataSource(database.pool())
                        .withUseListenNotify(false))) {
            Orders orders = dbos.registerProxy(Orders.class, new OrderWorkflow());
            dbos.launch();
            report.compare(
                    "PostgreSQL: first runs",
                    64,
                    5,
                    Workload.firstRuns(IdempotencyGuard.of(MySqlSuite.store(database.pool()))),
                    new Variant("DBOS Transact", number -> {
                        try (var context = new WorkflowOptions(Workload.key(number)).setContext()) {
                            Workload.check(orders.place().equals(RESULT));
                        }
                    }));
        }
    }
}
