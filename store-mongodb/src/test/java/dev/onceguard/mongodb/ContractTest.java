package dev.onceguard.mongodb;

import com.mongodb.ReadPreference;
import com.mongodb.WriteConcern;
import com.mongodb.client.MongoCollection;
import com.mongodb.client.MongoDatabase;
import dev.onceguard.store.IdempotencyStore;
import dev.onceguard.testkit.IdempotencyStoreContract;
import java.time.Duration;
import java.util.List;
import org.bson.Document;
import org.bson.codecs.StringCodec;
import org.bson.codecs.configuration.CodecRegistries;

/** On a store that was never migrated, and a database whose every setting is wrong for it. The set has no secondary. */
class ContractTest extends IdempotencyStoreContract {

    private static final MongoDatabase DATABASE = Fixtures.newDatabase();
    private static final MongoCollection<Document> RECORDS = DATABASE.getCollection("onceguard_records");

    @Override
    protected IdempotencyStore createStore() {
        RECORDS.deleteMany(new Document());
        return MongoIdempotencyStore.create(DATABASE.withWriteConcern(WriteConcern.UNACKNOWLEDGED)
                .withReadPreference(ReadPreference.secondary())
                .withCodecRegistry(CodecRegistries.fromCodecs(new StringCodec())));
    }

    @Override
    protected void letTimePass(Duration span) {
        Document earlier = new Document();
        for (String time : List.of("startedAt", "leaseEndsAt", "expiresAt")) {
            earlier.append(time, new Document("$subtract", List.of("$" + time, span.toMillis())));
        }
        RECORDS.updateMany(new Document(), List.of(new Document("$set", earlier)));
    }

    @Override
    protected Duration tick() {
        return Duration.ofHours(1);
    }
}
