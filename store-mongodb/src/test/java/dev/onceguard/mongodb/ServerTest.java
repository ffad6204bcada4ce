package dev.onceguard.mongodb;

import static dev.onceguard.mongodb.Fixtures.HOUR;
import static dev.onceguard.mongodb.Fixtures.claim;
import static dev.onceguard.mongodb.Fixtures.run;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;
import static org.awaitility.Awaitility.await;

import com.mongodb.ConnectionString;
import com.mongodb.MongoClientSettings;
import com.mongodb.MongoException;
import com.mongodb.MongoOperationTimeoutException;
import com.mongodb.TransactionOptions;
import com.mongodb.client.ClientSession;
import com.mongodb.client.MongoClient;
import com.mongodb.client.MongoClients;
import com.mongodb.client.MongoDatabase;
import com.mongodb.client.model.Aggregates;
import com.mongodb.client.model.Filters;
import com.mongodb.event.CommandFailedEvent;
import com.mongodb.event.CommandListener;
import com.mongodb.event.ConnectionCheckOutStartedEvent;
import com.mongodb.event.ConnectionPoolListener;
import dev.onceguard.IdempotencyGuard;
import dev.onceguard.StoreUnavailableException;
import dev.onceguard.store.Claim;
import dev.onceguard.store.ClaimResult;
import dev.onceguard.store.IdempotencyStore;
import dev.onceguard.store.RecordState;
import dev.onceguard.store.ResultTooLargeException;
import dev.onceguard.store.Rule;
import dev.onceguard.testservers.MongoDb;
import dev.onceguard.testservers.TcpProxy;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.Stream;
import org.bson.Document;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

@Timeout(value = 60, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
class ServerTest {

    private static final Duration INSTANT = Duration.ofMillis(1);

    private final MongoDatabase database = Fixtures.newDatabase();
    private final MongoIdempotencyStore store = MongoIdempotencyStore.create(database);

    @Test
    void theServerDropsACompletedRecordAndLeavesOneThatRunsOrIsYetToBeReported() {
        store.migrate();
        Claim running = claim(HOUR, INSTANT);
        Claim failed = claim(HOUR, INSTANT);
        Claim completed = claim(HOUR, INSTANT);
        store.claimAll(List.of(running, failed, completed));
        store.fail(failed.owner());
        store.complete(completed.owner(), new byte[0]);

        await().atMost(Duration.ofSeconds(50))
                .until(() -> database.getCollection("onceguard_records").countDocuments() < 3);
        assertThat(store.find(running.id())).isPresent();
        assertThat(store.purgeExpired(10)).isOne();
    }

    @Test
    void theLargestResultFitsAndALargerOneIsRefused() {
        Claim claim = claim(HOUR, HOUR);
        store.claim(claim);

        assertThatThrownBy(() -> store.complete(claim.owner(), new byte[Write.MOST_BYTES + 1]))
                .isInstanceOf(ResultTooLargeException.class);
        assertThat(store.complete(claim.owner(), new byte[Write.MOST_BYTES])).isTrue();
        assertThat(store.claim(claim).result()).hasSize(Write.MOST_BYTES);
    }

    @Test
    void erasingReachesEveryPage() {
        store.claimAll(Stream.generate(() -> claim(HOUR, HOUR)).limit(2_100).toList());

        assertThat(store.eraseResults(new byte[] {1}, Rule.erased())).isEqualTo(2_100);
    }

    @Test
    void aLostReplyChangesNoAnswer() {
        try (TcpProxy proxy = TcpProxy.to(MongoDb.shared().primaryAddress());
                MongoClient client = through(proxy)) {
            IdempotencyStore remote = MongoIdempotencyStore.create(client.getDatabase(database.getName()));
            Claim claim = claim(HOUR, HOUR);

            proxy.dropReplyTo("findAndModify");
            ClaimResult answer = remote.claim(claim);
            assertThat(proxy.isWaitingToDrop()).isFalse();
            proxy.dropReplyTo("updates");

            assertThat(answer).hasToString("STARTED[attempt 1]");
            assertThat(remote.fail(claim.owner())).isTrue();
            assertThat(proxy.isWaitingToDrop()).isFalse();

            proxy.dropReplyTo("$merge");
            assertThat(remote.claimAll(List.of(claim(HOUR, HOUR), claim(HOUR, HOUR))))
                    .hasToString("[STARTED[attempt 1], STARTED[attempt 1]]");
            assertThat(proxy.isWaitingToDrop()).isFalse();
        }
    }

    @Test
    void aSilentServerEndsEachCallAndAFailedOperationStillCannotCommit() {
        store.migrate();
        try (TcpProxy proxy = TcpProxy.to(MongoDb.shared().primaryAddress());
                MongoClient client = MongoClients.create(urlOf(proxy.port()) + "&timeoutMS=1500");
                ClientSession session = client.startSession()) {
            MongoDatabase remote = client.getDatabase(database.getName());
            MongoIdempotencyStore hasty = new MongoIdempotencyStore(remote, Duration.ofMillis(500));
            proxy.silenceRequest("findAndModify");
            assertThatThrownBy(() -> hasty.claim(claim(HOUR, HOUR))).isInstanceOf(MongoException.class);

            session.startTransaction();
            remote.getCollection("orders").insertOne(session, new Document());
            proxy.silenceRequest("insert");
            hasty.joining(session).fail(claim(HOUR, HOUR).owner());

            assertThatThrownBy(session::commitTransaction).isInstanceOf(MongoException.class);
            assertThat(database.getCollection("orders").countDocuments()).isZero();
        }
    }

    @Test
    void aJoinedCommandEndsThoughTheClientHasNoTimeoutAndThenNothingCommits() {
        store.migrate();
        try (TcpProxy proxy = TcpProxy.to(MongoDb.shared().primaryAddress());
                MongoClient client = through(proxy);
                ClientSession session = client.startSession()) {
            MongoDatabase remote = client.getDatabase(database.getName());
            MongoIdempotencyStore hasty = new MongoIdempotencyStore(remote, Duration.ofMillis(500));
            session.startTransaction();
            remote.getCollection("orders").insertOne(session, new Document());
            proxy.silenceRequest("findAndModify");

            assertThat(CompletableFuture.runAsync(
                            () -> run(IdempotencyGuard.of(hasty.joining(session)), "a", reservation -> "ran")))
                    .failsWithin(Duration.ofSeconds(10))
                    .withThrowableThat()
                    .withCauseInstanceOf(StoreUnavailableException.class);

            assertThatThrownBy(session::commitTransaction).isInstanceOf(MongoException.class);
            assertThat(database.getCollection("orders").countDocuments()).isZero();
        }
    }

    @Test
    void aTransactionCannotCommitThoughItsFirstCommandArrivesAfterItsAbort() {
        Claim claim = claim(HOUR, HOUR);
        store.claim(claim);
        try (TcpProxy proxy = TcpProxy.to(MongoDb.shared().primaryAddress());
                MongoClient client = MongoClients.create(MongoClientSettings.builder()
                        .applyConnectionString(new ConnectionString(urlOf(proxy.port())))
                        .addCommandListener(new CommandListener() {
                            @Override
                            public void commandFailed(CommandFailedEvent event) {
                                proxy.delayRequests(Duration.ZERO);
                            }
                        })
                        .build());
                ClientSession session = client.startSession()) {
            MongoDatabase remote = client.getDatabase(database.getName());
            remote.runCommand(new Document("ping", 1));
            session.startTransaction();
            IdempotencyStore joined = new MongoIdempotencyStore(remote, Duration.ofMillis(400)).joining(session);
            proxy.delayRequests(Duration.ofSeconds(1));

            assertThatThrownBy(() -> joined.complete(claim.owner(), new byte[0]))
                    .isInstanceOf(MongoOperationTimeoutException.class);
            await().until(() -> hasOpenTransaction(session));

            assertThatThrownBy(session::commitTransaction).isInstanceOf(MongoException.class);
            assertThat(store.find(claim.id()).orElseThrow().state()).isEqualTo(RecordState.IN_PROGRESS);
        } finally {
            MongoDb.shared().abortOpenTransactions();
        }
    }

    @Test
    void aTransactionsOwnTimeoutComesBeforeTheStores() {
        store.migrate();
        try (TcpProxy proxy = TcpProxy.to(MongoDb.shared().primaryAddress());
                MongoClient client = through(proxy);
                ClientSession session = client.startSession()) {
            session.startTransaction(
                    TransactionOptions.builder().timeout(20L, TimeUnit.SECONDS).build());
            IdempotencyStore joined =
                    new MongoIdempotencyStore(client.getDatabase(database.getName()), INSTANT).joining(session);
            proxy.delayRequests(Duration.ofMillis(20));

            assertThat(joined.claim(claim(HOUR, HOUR)).kind()).isEqualTo(ClaimResult.Kind.STARTED);
        }
    }

    @Test
    void aFailedOperationCannotCommitThoughItsAbortNeverArrived() {
        store.migrate();
        try (TcpProxy proxy = TcpProxy.to(MongoDb.shared().primaryAddress());
                MongoClient client = through(proxy);
                ClientSession session = client.startSession()) {
            MongoDatabase remote = client.getDatabase(database.getName());
            session.startTransaction();
            remote.getCollection("orders").insertOne(session, new Document());

            proxy.dropRequest("insert");
            MongoIdempotencyStore.create(remote)
                    .joining(session)
                    .fail(claim(HOUR, HOUR).owner());

            assertThatThrownBy(session::commitTransaction).isInstanceOf(MongoException.class);
            assertThat(database.getCollection("orders").countDocuments()).isZero();
        }
    }

    @Test
    void aCompletionThatWaitsForAConnectionDoesNotOutliveItsTransaction() {
        Claim claim = claim(HOUR, HOUR);
        store.claim(claim);
        AtomicBoolean busy = new AtomicBoolean();
        ConnectionPoolListener slowPool = new ConnectionPoolListener() {
            @Override
            public void connectionCheckOutStarted(ConnectionCheckOutStartedEvent event) {
                if (busy.getAndSet(false)) {
                    await().pollDelay(Duration.ofMillis(600)).until(() -> true);
                }
            }
        };
        MongoClientSettings settings = MongoClientSettings.builder()
                .applyConnectionString(new ConnectionString(MongoDb.shared().newDatabaseUrl()))
                .applyToConnectionPoolSettings(pool -> pool.addConnectionPoolListener(slowPool))
                .build();
        try (MongoClient client = MongoClients.create(settings);
                ClientSession session = client.startSession()) {
            MongoIdempotencyStore hasty =
                    new MongoIdempotencyStore(client.getDatabase(database.getName()), Duration.ofMillis(200));
            session.startTransaction();
            busy.set(true);

            Throwable failure = catchThrowable(() -> hasty.joining(session).complete(claim.owner(), new byte[0]));
            session.abortTransaction();

            await().during(Duration.ofMillis(800))
                    .atMost(Duration.ofSeconds(5))
                    .untilAsserted(() -> assertThat(store.claim(claim).kind()).isEqualTo(ClaimResult.Kind.STARTED));
            assertThat(failure).isInstanceOf(MongoOperationTimeoutException.class);
        }
    }

    @Test
    void aStandaloneServerKeepsRecordsAndRefusesATransactionBeforeItsOperationRuns() {
        try (MongoDb server = MongoDb.standalone();
                MongoClient client =
                        MongoClients.create(urlOf(server.primaryAddress().getPort()));
                ClientSession session = client.startSession()) {
            MongoIdempotencyStore alone = MongoIdempotencyStore.create(client.getDatabase("shop"));
            alone.migrate();
            IdempotencyGuard guard = IdempotencyGuard.of(alone);
            List<Claim> batch = List.of(claim(HOUR, HOUR), claim(HOUR, HOUR));

            assertThat(run(guard, "a", reservation -> "first")).isEqualTo(run(guard, "a", reservation -> "second"));
            assertThat(alone.claimAll(batch)).extracting(ClaimResult::kind).containsOnly(ClaimResult.Kind.STARTED);
            assertThat(alone.purgeExpired(10)).isZero();
            assertThatThrownBy(() ->
                            session.withTransaction(() -> run(guard.using(alone.joining(session)), "b", reservation -> {
                                throw new ArithmeticException();
                            })))
                    .isInstanceOf(StoreUnavailableException.class)
                    .hasStackTraceContaining("replica set");
        }
    }

    private static boolean hasOpenTransaction(ClientSession session) {
        Object id = session.getServerSession().getIdentifier().get("id");
        return Fixtures.CLIENT
                        .getDatabase("admin")
                        .aggregate(List.of(
                                Document.parse("{$currentOp: {idleSessions: true}}"),
                                Aggregates.match(
                                        Filters.and(Filters.eq("type", "idleSession"), Filters.eq("lsid.id", id)))))
                        .first()
                != null;
    }

    private static MongoClient through(TcpProxy proxy) {
        return MongoClients.create(urlOf(proxy.port()));
    }

    private static String urlOf(int port) {
        return "mongodb://127.0.0.1:" + port + "/?directConnection=true";
    }
}
