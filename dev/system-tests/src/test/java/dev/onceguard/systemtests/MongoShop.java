package dev.onceguard.systemtests;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.mongodb.ConnectionString;
import com.mongodb.client.ClientSession;
import com.mongodb.client.MongoClient;
import com.mongodb.client.MongoClients;
import com.mongodb.client.MongoCollection;
import com.mongodb.client.MongoDatabase;
import dev.onceguard.IdempotencyGuard;
import dev.onceguard.IdempotencyKey;
import dev.onceguard.IdempotencyScope;
import dev.onceguard.Operation;
import dev.onceguard.PayloadFingerprint;
import dev.onceguard.Reservation;
import dev.onceguard.ReservationLostException;
import dev.onceguard.ResultCodec;
import dev.onceguard.mongodb.MongoIdempotencyStore;
import dev.onceguard.systemtests.Cell.Mode;
import dev.onceguard.systemtests.Cell.Point;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import org.bson.Document;

/** {@link Shop} on MongoDB. As a child JVM it does what {@link StoppingShop} does. */
final class MongoShop implements AutoCloseable {

    private static final ResultCodec<String> TEXT = ResultCodec.string();

    private final MongoClient client;
    private final MongoDatabase database;
    private final MongoCollection<Document> orders;
    private final MongoCollection<Document> providerCalls;
    private final MongoIdempotencyStore store;
    private final IdempotencyGuard guard;

    MongoShop(String url, Duration lease) {
        client = MongoClients.create(url);
        database = client.getDatabase(new ConnectionString(url).getDatabase());
        orders = database.getCollection("orders");
        providerCalls = database.getCollection("provider_calls");
        store = MongoIdempotencyStore.create(database);
        guard = IdempotencyGuard.builder(store).lease(lease).build();
    }

    public static void main(String[] args) throws IOException {
        MongoShop shop = new MongoShop(args[0], Duration.ofSeconds(2));
        CompletableFuture<String> goOn = new CompletableFuture<>();
        for (Cell cell : Cell.all()) {
            new Thread(() -> System.out.println("ended " + cell.key() + " " + shop.stopOnTheWay(cell, goOn))).start();
        }
        goOn.complete(new BufferedReader(new InputStreamReader(System.in, UTF_8)).readLine());
    }

    private String stopOnTheWay(Cell cell, CompletableFuture<String> goOn) {
        try {
            return placeOrder(cell.mode(), cell.key(), point -> {
                if (point == cell.point()) {
                    System.out.println("stopped " + cell.key());
                    goOn.join();
                }
            });
        } catch (ReservationLostException e) {
            return StoppingShop.LOST;
        } catch (RuntimeException e) {
            return e.toString();
        }
    }

    void createCollections() {
        store.migrate();
        database.createCollection("orders");
        database.createCollection("provider_calls");
    }

    /** Returns the order's id. */
    String placeOrder(Mode mode, String key, Consumer<Point> passed) {
        try (ClientSession session = client.startSession()) {
            return switch (mode) {
                case LEASE -> underLease(session, key, passed);
                case JOINED -> joined(session, key, passed);
                case COMPLETE_IN -> completingIn(session, key, passed);
            };
        }
    }

    private String underLease(ClientSession session, String key, Consumer<Point> passed) {
        String answer = run(guard, key, reservation -> {
            chargeInStep(reservation, key, passed);
            String order = session.withTransaction(() -> insertOrder(session, key, passed));
            passed.accept(Point.COMMIT);
            return order;
        });
        passed.accept(Point.COMPLETION);
        return answer;
    }

    private String joined(ClientSession session, String key, Consumer<Point> passed) {
        String answer = session.withTransaction(() -> {
            IdempotencyGuard joined = guard.using(store.joining(session));
            String order = run(joined, key, reservation -> {
                passed.accept(Point.CLAIM);
                charge(reservation.downstreamKey("charge"), key, passed);
                return insertOrder(session, key, passed);
            });
            passed.accept(Point.COMPLETION);
            return order;
        });
        passed.accept(Point.COMMIT);
        return answer;
    }

    private String completingIn(ClientSession session, String key, Consumer<Point> passed) {
        return run(guard, key, reservation -> {
            chargeInStep(reservation, key, passed);
            String answer = session.withTransaction(() -> {
                String order = insertOrder(session, key, passed);
                reservation.completeIn(store.joining(session), TEXT, order);
                passed.accept(Point.COMPLETION);
                return order;
            });
            passed.accept(Point.COMMIT);
            return answer;
        });
    }

    private static String run(IdempotencyGuard guard, String key, Operation<String, RuntimeException> operation) {
        return guard.run(
                        IdempotencyScope.of("shop"),
                        IdempotencyKey.of(key),
                        PayloadFingerprint.of("20 EUR"),
                        TEXT,
                        operation)
                .value();
    }

    private void chargeInStep(Reservation reservation, String key, Consumer<Point> passed) {
        passed.accept(Point.CLAIM);
        reservation.step("charge", TEXT, downstreamKey -> charge(downstreamKey, key, passed));
        passed.accept(Point.STEP);
    }

    /** Outside the session, because no rollback takes back a call to a provider. */
    private String charge(String downstreamKey, String key, Consumer<Point> passed) {
        providerCalls.insertOne(new Document("key", key).append("value", downstreamKey));
        passed.accept(Point.CHARGE);
        return "receipt";
    }

    private String insertOrder(ClientSession session, String key, Consumer<Point> passed) {
        String id = UUID.randomUUID().toString();
        orders.insertOne(session, new Document("key", key).append("value", id));
        passed.accept(Point.INSERT);
        return id;
    }

    List<String> orders(String key) {
        return values(orders, key);
    }

    /** The downstream key of each call. */
    List<String> providerCalls(String key) {
        return values(providerCalls, key);
    }

    private static List<String> values(MongoCollection<Document> collection, String key) {
        return collection
                .find(new Document("key", key))
                .map(found -> found.getString("value"))
                .into(new ArrayList<>());
    }

    @Override
    public void close() {
        client.close();
    }
}
