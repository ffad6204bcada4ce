package dev.onceguard.benchmarks;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.mongodb.WriteConcern;
import com.mongodb.client.MongoClient;
import com.mongodb.client.MongoClients;
import com.mongodb.client.MongoCollection;
import com.mongodb.client.MongoDatabase;
import com.mongodb.client.model.Filters;
import com.mongodb.client.model.Updates;
import dev.onceguard.IdempotencyGuard;
import dev.onceguard.mongodb.MongoIdempotencyStore;
import dev.onceguard.testservers.MongoDb;
import org.bson.Document;

/** First runs on a replica set of one member, with the driver's default settings. */
final class MongoSuite {

    private MongoSuite() {}

    static void run(Report report) throws Exception {
        try (MongoDb server = MongoDb.start(1);
                MongoClient client = MongoClients.create(server.newDatabaseUrl())) {
            MongoDatabase database = client.getDatabase("benchmark");
            MongoIdempotencyStore store = MongoIdempotencyStore.create(database);
            store.migrate();
            Variant ours = Workload.firstRuns(IdempotencyGuard.of(store));
            report.compare("MongoDB: first runs", 64, 1.5, ours, bare(database));
            report.compare("MongoDB: first runs", 1, Report.NONE, ours, bare(database));
        }
    }

    /** It is as durable as the store. It checks no owner, and has no lease, no expiry and no index but that of the id. */
    private static Variant bare(MongoDatabase database) {
        MongoCollection<Document> records =
                database.getCollection("bare").withWriteConcern(WriteConcern.MAJORITY.withJournal(true));
        return new Variant("a bare insert and update", number -> {
            byte[] key = Workload.key(number).getBytes(UTF_8);
            byte[] id = Workload.sha256(key);
            records.insertOne(new Document("_id", id)
                    .append("key", key)
                    .append("fingerprint", Workload.sha256(Workload.PAYLOAD)));
            Workload.check(records.updateOne(Filters.eq(id), Updates.set("result", Workload.result(number)))
                            .getModifiedCount()
                    == 1);
        });
    }
}
