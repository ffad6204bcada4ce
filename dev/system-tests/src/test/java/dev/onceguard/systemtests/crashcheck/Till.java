package dev.onceguard.systemtests.crashcheck;

import dev.onceguard.IdempotencyGuard;
import dev.onceguard.IdempotencyKey;
import dev.onceguard.IdempotencyScope;
import dev.onceguard.Operation;
import dev.onceguard.OperationInProgressException;
import dev.onceguard.PayloadFingerprint;
import dev.onceguard.Reservation;
import dev.onceguard.ResultCodec;
import dev.onceguard.jdbc.JdbcIdempotencyStore;
import dev.onceguard.message.Disposition;
import dev.onceguard.message.MessageDeduplicator;
import dev.onceguard.store.IdempotencyStore;
import java.io.IOException;
import java.util.UUID;
import org.jdbi.v3.core.Handle;
import org.jdbi.v3.core.Jdbi;

/** Handlers that look right, each followed by one that is. All pass a test that sends the request once. */
record Till(
        IdempotencyGuard guard,
        JdbcIdempotencyStore store,
        Jdbi jdbi,
        Outside.Provider provider,
        Outside.Mailer mailer) {

    static final IdempotencyScope SCOPE = IdempotencyScope.of("alice", "checkout");
    static final IdempotencyKey KEY = IdempotencyKey.of("key-1");
    static final PayloadFingerprint PAYLOAD = PayloadFingerprint.of("450");
    static final ResultCodec<String> TEXT = ResultCodec.string();

    String writesUnderALease() throws Exception {
        return run(guard, reservation -> jdbi.inTransaction(handle -> insertOrder(handle, "cash")));
    }

    String writesInJoinedMode() throws Exception {
        return jdbi.inTransaction(
                handle -> run(guard.using(joining(handle)), reservation -> insertOrder(handle, "cash")));
    }

    String chargesThenCommitsApartFromTheRecord() throws Exception {
        return run(guard, reservation -> {
            String charge = charge(reservation);
            return jdbi.inTransaction(handle -> insertOrder(handle, charge));
        });
    }

    String chargesThenCompletesIn() throws Exception {
        return run(guard, reservation -> save(reservation, charge(reservation)));
    }

    String chargesUnderAFreshKey() throws Exception {
        return run(guard, reservation -> {
            String charge = reservation.step("charge", TEXT, key -> provider.charge(freshId(), 450));
            return save(reservation, charge);
        });
    }

    String takesATimeoutForADecline() throws Exception {
        return run(guard, reservation -> {
            try {
                return save(reservation, charge(reservation));
            } catch (IOException e) {
                return "declined";
            }
        });
    }

    String refundsWhenSavingFails() throws Exception {
        return run(guard, reservation -> {
            String charge = charge(reservation);
            try {
                return save(reservation, charge);
            } catch (RuntimeException e) {
                provider.refund(charge);
                throw e;
            }
        });
    }

    String skipsTheChargeInARetry() throws Exception {
        return run(
                guard,
                reservation -> save(reservation, reservation.attempt() == 1 ? charge(reservation) : "charged before"));
    }

    String mailsUnlessReplayed() throws Exception {
        var run = guard.run(SCOPE, KEY, PAYLOAD, TEXT, reservation -> save(reservation, "cash"));
        if (!run.replayed()) {
            mailer.send(run.value(), "Thank you");
        }
        return run.value();
    }

    String mailsInEveryTryUnderTheOrdersId() throws Exception {
        String order = run(guard, reservation -> save(reservation, "cash"));
        mailer.send(order, "Thank you");
        return order;
    }

    String looksBeforeItWrites() throws Exception {
        return run(
                guard,
                reservation -> jdbi.inTransaction(handle -> handle.select("SELECT id FROM orders")
                        .mapTo(String.class)
                        .findFirst()
                        .orElseGet(() -> insertOrder(handle, "cash"))));
    }

    String asksWhetherItIsLostBeforeItCommits() throws Exception {
        return run(
                guard,
                reservation -> jdbi.inTransaction(handle -> {
                    String order = insertOrder(handle, "cash");
                    if (reservation.lost()) {
                        throw new IllegalStateException("Another node has the key");
                    }
                    return order;
                }));
    }

    String commitsInAPlainStep() throws Exception {
        return run(guard, reservation -> {
            reservation.step("book", TEXT, key -> jdbi.inTransaction(Till::book));
            return save(reservation, "cash");
        });
    }

    String commitsWithStepIn() throws Exception {
        return run(guard, reservation -> {
            jdbi.useTransaction(handle -> reservation.stepIn(joining(handle), "book", TEXT, key -> book(handle)));
            return save(reservation, "cash");
        });
    }

    String booksOnASecondConnection() throws Exception {
        return jdbi.inTransaction(handle -> run(guard.using(joining(handle)), reservation -> {
            try (Handle second = jdbi.open()) {
                book(second);
            }
            return insertOrder(handle, "cash");
        }));
    }

    String booksOnTheJoinedConnection() throws Exception {
        return jdbi.inTransaction(handle -> run(guard.using(joining(handle)), reservation -> {
            book(handle);
            return insertOrder(handle, "cash");
        }));
    }

    String reliesOnAUniqueIndex() throws Exception {
        return run(guard, reservation -> {
            jdbi.useHandle(handle -> handle.execute("INSERT INTO ledger VALUES ('key-1', 450)"));
            return "booked";
        });
    }

    String answersWithAnIdFromOutside() throws Exception {
        String id = freshId();
        run(guard, reservation -> save(reservation, "cash"));
        return id;
    }

    String fingerprintsTheTime() {
        return guard.run(
                        SCOPE,
                        KEY,
                        PayloadFingerprint.of("450", Long.toString(System.nanoTime())),
                        TEXT,
                        reservation -> save(reservation, "cash"))
                .value();
    }

    String acknowledgesWhatIsInProgress() throws Exception {
        try {
            run(guard, reservation -> save(reservation, "cash"));
        } catch (OperationInProgressException duplicate) {
            return "ack";
        }
        return "ack";
    }

    Disposition leavesThatToTheDeduplicator() {
        return MessageDeduplicator.<String>builder(guard, "orders")
                .id(message -> message)
                .build()
                .handle("message-1", (message, reservation) -> mailer.send(reservation.downstreamKey("mail"), message));
    }

    private String charge(Reservation reservation) throws IOException {
        return reservation.step("charge", TEXT, key -> provider.charge(key, 450));
    }

    private String save(Reservation reservation, String charge) {
        return jdbi.inTransaction(handle -> reservation.completeIn(joining(handle), TEXT, insertOrder(handle, charge)));
    }

    private IdempotencyStore joining(Handle handle) {
        return store.joining(handle.getConnection());
    }

    static String run(IdempotencyGuard guard, Operation<String, Exception> operation) throws Exception {
        return guard.run(SCOPE, KEY, PAYLOAD, TEXT, operation).value();
    }

    static String insertOrder(Handle handle, String charge) {
        String id = freshId();
        handle.execute("INSERT INTO orders VALUES (?, ?)", id, charge);
        return id;
    }

    static String book(Handle handle) {
        handle.execute("UPDATE ledger SET cents = cents + 450 WHERE id = 'sales'");
        return "booked";
    }

    private static String freshId() {
        return UUID.randomUUID().toString();
    }
}
