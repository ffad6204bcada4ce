package dev.onceguard.benchmarks;

import dev.onceguard.testservers.Database;
import dev.onceguard.testservers.TestDatabase;
import java.io.IOException;
import java.time.Duration;
import java.util.stream.LongStream;

/**
 * The example shop's {@code POST /orders} over HTTP, against the same shop without its annotations. Each has a database of its own on
 * one MySQL, with the driver's default URL and Boot's default pool.
 *
 * <p>An outbox that runs freely would do more work per order beside the slower shop, and leave its backlog to the other's turn. So
 * either no receipts are sent, or each client waits for one after each order.
 */
final class ShopSuite {

    private static final int CLIENTS = 64;
    private static final double TARGET = 0.6;

    /** Before the report's own, since the JVM has all of Spring, Tomcat and the driver to compile. */
    private static final Duration FIRST_WARM_UP = Duration.ofSeconds(22);

    private ShopSuite() {}

    static void run(Report report) throws Exception {
        try (TestDatabase first = Database.MYSQL_9.create();
                TestDatabase second = Database.MYSQL_9.create();
                TestDatabase third = Database.MYSQL_9.create();
                TestDatabase fourth = Database.MYSQL_9.create();
                ShopProcess shops = new ShopProcess();
                Shop guarded = new Shop(shops, true, false, first);
                Shop unguarded = new Shop(shops, false, false, second);
                Shop guardedWithReceipts = new Shop(shops, true, true, third);
                Shop unguardedWithReceipts = new Shop(shops, false, true, fourth)) {
            Load.run(guardedWithReceipts.orders(), CLIENTS, FIRST_WARM_UP, LongStream.builder());
            compare(report, "Shop: orders with their receipts", guardedWithReceipts, unguardedWithReceipts);
            compare(report, "Shop: POST /orders alone", guarded, unguarded);
        }
    }

    private static void compare(Report report, String work, Shop guarded, Shop unguarded) throws Exception {
        report.compare(work, CLIENTS, TARGET, guarded.orders(), unguarded.orders());
        guarded.check();
        unguarded.check();
    }

    private static final class Shop implements AutoCloseable {
        private final ShopProcess process;
        private final boolean guarded;
        private final boolean sendsReceipts;
        private final TestDatabase database;
        private final ShopClient client;

        Shop(ShopProcess process, boolean guarded, boolean sendsReceipts, TestDatabase database) throws Exception {
            this.process = process;
            this.guarded = guarded;
            this.sendsReceipts = sendsReceipts;
            this.database = database;
            this.client = new ShopClient(process.start(guarded, sendsReceipts, database.url()));
            // Alone, or each client's first login would have Spring Security hash its dummy password.
            order(0);
        }

        Variant orders() {
            return new Variant(guarded ? "Onceguard" : "the same without the annotations", this::order);
        }

        private void order(long number) throws Exception {
            client.order(number);
            if (sendsReceipts) {
                process.awaitReceipt();
            }
        }

        /** Each answer has left one order, and only a guarded shop knows a retry. */
        void check() throws Exception {
            Workload.check(database.queryLong("SELECT COUNT(*) FROM orders") == client.placed());
            Workload.check(client.send(0).contains("Idempotent-Replayed: true") == guarded);
        }

        @Override
        public void close() throws IOException {
            client.close();
        }
    }
}
