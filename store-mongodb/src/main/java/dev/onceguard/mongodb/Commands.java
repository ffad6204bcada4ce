package dev.onceguard.mongodb;

import com.mongodb.MongoClientSettings;
import com.mongodb.MongoException;
import com.mongodb.ReadConcern;
import com.mongodb.ReadPreference;
import com.mongodb.WriteConcern;
import com.mongodb.client.ClientSession;
import com.mongodb.client.MongoClient;
import com.mongodb.client.MongoCollection;
import com.mongodb.client.MongoDatabase;
import com.mongodb.client.model.BulkWriteOptions;
import com.mongodb.client.model.FindOneAndUpdateOptions;
import com.mongodb.client.model.ReturnDocument;
import com.mongodb.client.model.UpdateOneModel;
import com.mongodb.client.model.UpdateOptions;
import dev.onceguard.internal.concurrent.DaemonThreads;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import org.bson.BsonDocument;
import org.bson.BsonObjectId;
import org.bson.Document;
import org.bson.conversions.Bson;
import org.jspecify.annotations.Nullable;

/**
 * Sends commands to the primary, each with a deadline, by themselves or in one session's transaction.
 *
 * <p>By itself, an update answers only once a majority has all that the primary had, even if it changes nothing. So no answer rests on
 * a write that a failover could take back.
 */
final class Commands {

    private static final String COLLECTION = "onceguard_records";
    private static final Executor THREADS = new DaemonThreads("onceguard-mongodb").pool(4096);

    private final MongoDatabase database;
    private final Duration timeout;
    private final @Nullable ClientSession session;
    private final MongoCollection<BsonDocument> records;
    private volatile @Nullable MongoClient ownClient;

    Commands(MongoDatabase database, Duration timeout) {
        this(
                database.withCodecRegistry(MongoClientSettings.getDefaultCodecRegistry())
                        .withReadPreference(ReadPreference.primary())
                        .withReadConcern(ReadConcern.MAJORITY)
                        .withWriteConcern(WriteConcern.MAJORITY.withJournal(true)),
                timeout,
                null);
    }

    private Commands(MongoDatabase database, Duration timeout, @Nullable ClientSession session) {
        this.database = database;
        this.timeout = timeout;
        this.session = session;
        this.records = (session == null ? timed() : database).getCollection(COLLECTION, BsonDocument.class);
    }

    Commands in(ClientSession transaction) {
        return new Commands(database, timeout, transaction);
    }

    Commands within(Duration other) {
        return new Commands(database, other, session);
    }

    /** For commands that are never part of a transaction. */
    MongoCollection<BsonDocument> records() {
        return records;
    }

    Instant serverTime() {
        return Documents.instant(timed().runCommand(new Document("hello", 1), BsonDocument.class), "localTime");
    }

    /** A database does not show its client, but refuses the session of any other before it sends anything. */
    boolean isOfSameClient(ClientSession candidate) {
        if (!(candidate.getOriginator() instanceof MongoClient client)) {
            return false;
        }
        if (!client.equals(ownClient)) {
            try (ClientSession probe = client.startSession()) {
                timed().runCommand(probe, new Document("ping", 1));
            } catch (IllegalStateException refused) {
                return false;
            } catch (MongoException accepted) {
                // The command that follows will report it.
            }
            ownClient = client;
        }
        return true;
    }

    /** A transaction takes the client's read preference, and refuses to read unless that is the primary. */
    boolean canRead() {
        return session == null
                || ReadPreference.primary()
                        .equals(session.getTransactionOptions().getReadPreference());
    }

    /** Returns the document as the write has left it. */
    BsonDocument upsert(Write write) {
        FindOneAndUpdateOptions options = new FindOneAndUpdateOptions()
                .upsert(true)
                .returnDocument(ReturnDocument.AFTER)
                .projection(Documents.WITH_TIME);
        return Objects.requireNonNull(
                session == null
                        ? records.findOneAndUpdate(write.filter(), write.pipeline(), options)
                        : join(in -> records.findOneAndUpdate(in, write.filter(), write.pipeline(), options)));
    }

    /** Returns how many matched. */
    int write(List<Write> writes, boolean upsert) {
        List<UpdateOneModel<BsonDocument>> models = writes.stream()
                .map(write -> new UpdateOneModel<BsonDocument>(
                        write.filter(), write.pipeline(), new UpdateOptions().upsert(upsert)))
                .toList();
        BulkWriteOptions options = new BulkWriteOptions().ordered(false);
        return (session == null
                        ? records.bulkWrite(models, options)
                        : join(in -> records.bulkWrite(in, models, options)))
                .getMatchedCount();
    }

    List<BsonDocument> find(Bson filter, Bson projection) {
        return session == null
                ? records.find(filter).projection(projection).into(new ArrayList<>())
                : join(in -> records.find(in, filter).projection(projection).into(new ArrayList<BsonDocument>()));
    }

    Optional<BsonDocument> delete(Bson filter) {
        return session == null
                ? Optional.ofNullable(records.findOneAndDelete(filter))
                : join(in -> Optional.ofNullable(records.findOneAndDelete(in, filter)));
    }

    /** Returns once a majority has all that the primary has now. */
    void awaitMajority() {
        records.deleteOne(new BsonDocument(Documents.ID, new BsonObjectId()));
    }

    /** Always throws, since it inserts one id twice. The server aborts a transaction in which a write fails. */
    void provokeAbort() {
        BsonDocument twin = new BsonDocument(Documents.ID, new BsonObjectId());
        join(in -> records.insertMany(in, List.of(twin, twin)));
    }

    private MongoDatabase timed() {
        return database.withTimeout(timeout.toMillis(), TimeUnit.MILLISECONDS);
    }

    /** The driver refuses a timeout inside a transaction, and by default reads for ever. So another thread does the waiting. */
    private <T> T join(Function<ClientSession, T> command) {
        ClientSession in = Objects.requireNonNull(session);
        if (!in.hasActiveTransaction()) {
            throw new IllegalStateException(
                    "The joined transaction has ended. Call joining() inside each transaction.");
        }
        try {
            return CompletableFuture.supplyAsync(() -> command.apply(in), THREADS)
                    .orTimeout(timeout.toMillis(), TimeUnit.MILLISECONDS)
                    .join();
        } catch (CompletionException e) {
            throw e.getCause() instanceof RuntimeException failure
                    ? failure
                    : new IllegalStateException(
                            "MongoDB did not answer in " + timeout.toMillis() + " ms", e.getCause());
        }
    }
}
