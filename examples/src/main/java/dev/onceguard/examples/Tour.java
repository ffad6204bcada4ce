package dev.onceguard.examples;

import dev.onceguard.IdempotencyGuard;
import dev.onceguard.IdempotencyKey;
import dev.onceguard.IdempotencyScope;
import dev.onceguard.Operation;
import dev.onceguard.PayloadFingerprint;
import dev.onceguard.PayloadMismatchException;
import dev.onceguard.ResultCodec;
import dev.onceguard.Run;
import dev.onceguard.store.IdempotencyStore;
import java.io.IOException;
import java.time.Duration;
import java.util.Collections;
import java.util.Set;
import java.util.TreeSet;
import java.util.UUID;
import java.util.concurrent.Callable;
import java.util.concurrent.CyclicBarrier;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;

/** The demo's five scenes. Each line that it prints reports what the guard really did. */
final class Tour {

    private static final int RACERS = 50;

    private final IdempotencyGuard guard;
    private final Consumer<String> out;
    private final AtomicInteger charges = new AtomicInteger();

    /** New each time, so that a database's records of an earlier tour are not replayed. */
    private final IdempotencyScope scope = IdempotencyScope.of("demo:" + UUID.randomUUID(), "charge");

    Tour(IdempotencyStore store, Consumer<String> out) {
        this.guard = IdempotencyGuard.builder(store)
                .retention(Duration.ofMinutes(10))
                .waitForResult(Duration.ofSeconds(30))
                .build();
        this.out = out;
    }

    void run() throws InterruptedException, ExecutionException {
        show("First run", attempt("order-1", "20 EUR", reservation -> charge()));
        show("Same request", attempt("order-1", "20 EUR", reservation -> charge()));
        show("Other payload", attempt("order-1", "99 EUR", reservation -> charge()));
        show(RACERS + " threads", race("order-2", "35 EUR"));
        show("Failed run", attempt("order-3", "50 EUR", reservation -> {
            throw new IOException("the bank timed out");
        }));
        show(
                "Its retry",
                attempt("order-3", "50 EUR", reservation -> charge() + " on attempt " + reservation.attempt()));
        out.accept("Charges made: " + charges.get());
    }

    private String attempt(String key, String amount, Operation<String, IOException> operation) {
        String request = key + ", " + amount + ": ";
        try {
            Run<String> run = pay(key, amount, operation);
            return request + (run.replayed() ? "replayed " : "ran, ") + run.value();
        } catch (PayloadMismatchException e) {
            return request + "refused with " + e.httpStatus() + ", the key belongs to another payload";
        } catch (IOException e) {
            return request + "threw \"" + e.getMessage() + "\"";
        }
    }

    private String race(String key, String amount) throws InterruptedException, ExecutionException {
        int chargesBefore = charges.get();
        CyclicBarrier start = new CyclicBarrier(RACERS);
        Callable<Run<String>> racer = () -> {
            start.await();
            return pay(key, amount, reservation -> charge());
        };
        ExecutorService threads = Executors.newFixedThreadPool(RACERS);
        try {
            Set<String> answers = new TreeSet<>();
            int replays = 0;
            for (Future<Run<String>> run : threads.invokeAll(Collections.nCopies(RACERS, racer))) {
                answers.add(run.get().value());
                replays += run.get().replayed() ? 1 : 0;
            }
            return "%s, %s: %s ran, %s replayed, all got %s"
                    .formatted(key, amount, charges.get() - chargesBefore, replays, String.join(" or ", answers));
        } finally {
            threads.shutdown();
        }
    }

    private Run<String> pay(String key, String amount, Operation<String, IOException> operation) throws IOException {
        return guard.run(scope, IdempotencyKey.of(key), PayloadFingerprint.of(amount), ResultCodec.string(), operation);
    }

    private String charge() {
        return "receipt-" + charges.incrementAndGet();
    }

    private void show(String scene, String outcome) {
        out.accept("  %-14s %s".formatted(scene, outcome));
    }
}
