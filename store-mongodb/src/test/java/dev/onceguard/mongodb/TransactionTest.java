package dev.onceguard.mongodb;

import static dev.onceguard.mongodb.Fixtures.CLIENT;
import static dev.onceguard.mongodb.Fixtures.HOUR;
import static dev.onceguard.mongodb.Fixtures.TEXT;
import static dev.onceguard.mongodb.Fixtures.claim;
import static dev.onceguard.mongodb.Fixtures.run;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import com.mongodb.MongoException;
import com.mongodb.ReadPreference;
import com.mongodb.TransactionOptions;
import com.mongodb.client.ClientSession;
import com.mongodb.client.MongoClient;
import com.mongodb.client.MongoClients;
import com.mongodb.client.MongoCollection;
import com.mongodb.client.MongoDatabase;
import com.mongodb.client.TransactionBody;
import dev.onceguard.IdempotencyGuard;
import dev.onceguard.OperationInProgressException;
import dev.onceguard.StoreUnavailableException;
import dev.onceguard.store.Claim;
import dev.onceguard.store.ClaimResult;
import dev.onceguard.store.Completion;
import dev.onceguard.store.IdempotencyStore;
import dev.onceguard.store.IdempotencyStore.Renewal;
import dev.onceguard.store.Ownership;
import dev.onceguard.testservers.MongoDb;
import java.time.Duration;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.bson.Document;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

class TransactionTest {

    private static final MongoDatabase DATABASE = Fixtures.newDatabase();

    private final MongoCollection<Document> orders = DATABASE.getCollection("orders");
    private final MongoIdempotencyStore store = MongoIdempotencyStore.create(DATABASE);
    private final IdempotencyGuard guard = IdempotencyGuard.of(store);
    private final ClientSession session = CLIENT.startSession();
    private final String key = UUID.randomUUID().toString();
    private final AtomicInteger tries = new AtomicInteger();

    @BeforeEach
    void migrate() {
        store.migrate();
        orders.insertOne(new Document());
        orders.deleteMany(new Document());
    }

    @AfterEach
    void closeSession() {
        session.close();
    }

    @Test
    void aRecordCommitsWithTheDocuments() {
        MongoDatabase database = DATABASE;
        MongoIdempotencyStore store = MongoIdempotencyStore.create(database);
        store.migrate();
        IdempotencyGuard guard = IdempotencyGuard.of(store);

        String receipt = session.withTransaction(() -> {
            IdempotencyGuard joined = guard.using(store.joining(session));
            return run(joined, key, reservation -> insert(session));
        });

        assertThat(run(guard, key, reservation -> "again")).isEqualTo(receipt);
        assertThat(orders.countDocuments()).isOne();
    }

    @Test
    void aDuplicateIsRetriedByTheDriverUntilItCanReplay() {
        session.startTransaction();
        String first = placeOrder(session);

        CompletableFuture<String> duplicate = CompletableFuture.supplyAsync(() -> {
            try (ClientSession other = CLIENT.startSession()) {
                return other.withTransaction(() -> {
                    tries.incrementAndGet();
                    return placeOrder(other);
                });
            }
        });
        await().until(() -> tries.get() > 1 || duplicate.isDone());
        session.commitTransaction();

        assertThat(duplicate).succeedsWithin(Duration.ofSeconds(20)).isEqualTo(first);
        assertThat(orders.countDocuments()).isOne();
    }

    @Test
    void aDuplicateInAFrameworksTransactionIsToldToComeBack() {
        session.startTransaction();
        placeOrder(session);

        try (ClientSession other = CLIENT.startSession()) {
            other.startTransaction();
            IdempotencyGuard joined = guard.using(store.tryJoining(other).orElseThrow());
            for (int polls = 0; polls < 2; polls++) {
                assertThatThrownBy(() -> run(joined, key, reservation -> insert(other)))
                        .isInstanceOf(OperationInProgressException.class);
            }
        }
    }

    @Test
    void aCallerThatSwallowsAFailureCanCommitNothing() {
        session.startTransaction();
        assertThatThrownBy(() -> run(guard.using(store.joining(session)), key, reservation -> {
                    insert(session);
                    throw new ArithmeticException();
                }))
                .isInstanceOf(ArithmeticException.class);

        assertThatThrownBy(() -> insert(session)).isInstanceOf(MongoException.class);
        assertThatThrownBy(session::commitTransaction).isInstanceOf(MongoException.class);
        assertThat(orders.countDocuments()).isZero();
        assertThat(run(guard, key, reservation -> "again")).isEqualTo("again");
    }

    @Test
    void completeInAndStepInAreRetriedWhenTheRecordChangedAfterTheSnapshot() {
        String answer = run(guard, key, reservation -> {
            session.withTransaction(() -> {
                insert(session);
                if (tries.incrementAndGet() == 1) {
                    reservation.step("before the step", TEXT, downstream -> "");
                }
                return reservation.stepIn(store.joining(session), "reserve", TEXT, downstream -> "reserved");
            });
            return session.withTransaction(() -> {
                String order = insert(session);
                if (tries.incrementAndGet() == 3) {
                    reservation.step("before the completion", TEXT, downstream -> "");
                }
                return reservation.completeIn(store.joining(session), TEXT, order);
            });
        });

        assertThat(tries).hasValue(4);
        assertThat(orders.countDocuments()).isEqualTo(2);
        assertThat(run(guard, key, reservation -> "again")).isEqualTo(answer);
    }

    @Test
    void aCallbackThatCatchesAFailureIsStoppedAndToldWhy() {
        assertThatThrownBy(() -> session.withTransaction(() -> {
                    assertThat(tries).hasValueLessThan(10);
                    try {
                        return run(guard.using(store.joining(session)), key, reservation -> {
                            tries.incrementAndGet();
                            insert(session);
                            throw new ArithmeticException();
                        });
                    } catch (ArithmeticException e) {
                        return "declined";
                    }
                }))
                .isInstanceOf(StoreUnavailableException.class)
                .hasStackTraceContaining("catch it outside withTransaction()");
        assertThat(tries).hasValue(3);

        session.withTransaction(() -> placeOrder(session));
        assertThat(orders.countDocuments()).isOne();
    }

    @Test
    void anOperationThatMeetsConflictsIsRetriedAsOftenAsItTakes() {
        orders.insertOne(new Document("_id", "stock"));
        Document stock = new Document("_id", "stock");
        Document oneMore = new Document("$inc", new Document("sold", 1));

        session.withTransaction(() -> run(guard.using(store.joining(session)), key, reservation -> {
            if (tries.incrementAndGet() < 6) {
                orders.updateOne(stock, oneMore);
            }
            orders.updateOne(session, stock, oneMore);
            return "sold";
        }));

        assertThat(tries).hasValue(6);
    }

    @Test
    void stepsAndACompletionOutlastAbortedTransactionsOnAClientThatPrefersSecondaries() {
        String url = MongoDb.shared().newDatabaseUrl() + "&readPreference=secondaryPreferred&timeoutMS=20000";
        try (MongoClient client = MongoClients.create(url);
                ClientSession in = client.startSession()) {
            MongoDatabase database = client.getDatabase(DATABASE.getName());
            MongoIdempotencyStore own = MongoIdempotencyStore.create(database);
            Supplier<String> order = () -> {
                database.getCollection("orders").insertOne(in, new Document());
                return "placed";
            };

            run(IdempotencyGuard.of(own), key, reservation -> {
                for (String step : List.of("reserve", "ship")) {
                    abortOnceThenCommit(
                            in, () -> reservation.stepIn(own.joining(in), step, TEXT, downstream -> order.get()));
                }
                return abortOnceThenCommit(in, () -> reservation.completeIn(own.joining(in), TEXT, order.get()));
            });
        }

        assertThat(orders.countDocuments()).isEqualTo(3);
        assertThat(run(guard, key, reservation -> "again")).isEqualTo("placed");
    }

    @Test
    void aRefusedCompletionTakesTheTransactionWithIt() {
        session.startTransaction();
        insert(session);

        assertThat(store.joining(session).complete(claim(HOUR, HOUR).owner(), new byte[0]))
                .isFalse();

        assertThatThrownBy(session::commitTransaction).isInstanceOf(MongoException.class);
        assertThat(orders.countDocuments()).isZero();
    }

    @Test
    void aRecordThatATransactionHoldsCostsNoOtherItsRenewal() {
        List<Claim> claims = Stream.generate(() -> claim(HOUR, HOUR)).limit(3).toList();
        List<Ownership> owners = claims.stream().map(Claim::owner).toList();
        store.claimAll(claims);
        session.startTransaction();
        store.joining(session).renew(owners.get(1), new byte[] {1});

        assertThat(store.renewAll(owners)).containsExactly(Renewal.RENEWED, Renewal.SKIPPED, Renewal.RENEWED);
    }

    @Test
    void aBatchJoinsWhateverTheReadPreference() {
        for (ReadPreference preference : List.of(ReadPreference.primary(), ReadPreference.nearest())) {
            List<Claim> claims = List.of(claim(HOUR, HOUR), claim(HOUR, HOUR));
            session.startTransaction(
                    TransactionOptions.builder().readPreference(preference).build());
            IdempotencyStore joined = store.joining(session);

            joined.claimAll(claims);
            joined.completeAll(claims.stream()
                    .map(each -> Completion.of(each.owner(), new byte[0]))
                    .toList());
            assertThat(store.find(claims.get(0).id())).isEmpty();
            session.commitTransaction();

            assertThat(store.claimAll(claims)).extracting(ClaimResult::kind).containsOnly(ClaimResult.Kind.REPLAY);
        }
    }

    @Test
    void onlyAnOpenTransactionIsJoined() {
        assertThatThrownBy(() -> store.joining(session)).hasMessageContaining("withTransaction()");
        session.startTransaction();
        IdempotencyGuard joined = guard.using(store.joining(session));
        session.abortTransaction();

        assertThatThrownBy(() -> run(joined, key, reservation -> "ran")).hasMessageContaining("has ended");
    }

    private static String abortOnceThenCommit(ClientSession in, TransactionBody<String> body) {
        in.startTransaction();
        body.execute();
        in.abortTransaction();
        return in.withTransaction(body);
    }

    private String placeOrder(ClientSession in) {
        return run(guard.using(store.joining(in)), key, reservation -> insert(in));
    }

    private String insert(ClientSession in) {
        String id = UUID.randomUUID().toString();
        orders.insertOne(in, new Document("_id", id));
        return id;
    }
}
