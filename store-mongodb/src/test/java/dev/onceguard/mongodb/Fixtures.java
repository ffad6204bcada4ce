package dev.onceguard.mongodb;

import com.mongodb.client.MongoClient;
import com.mongodb.client.MongoClients;
import com.mongodb.client.MongoDatabase;
import dev.onceguard.IdempotencyGuard;
import dev.onceguard.IdempotencyKey;
import dev.onceguard.IdempotencyScope;
import dev.onceguard.Operation;
import dev.onceguard.PayloadFingerprint;
import dev.onceguard.ResultCodec;
import dev.onceguard.store.Claim;
import dev.onceguard.store.Ownership;
import dev.onceguard.store.RecordId;
import dev.onceguard.testservers.MongoDb;
import java.time.Duration;
import java.util.UUID;
import java.util.concurrent.ThreadLocalRandom;

final class Fixtures {

    static final ResultCodec<String> TEXT = ResultCodec.string();
    static final Duration HOUR = Duration.ofHours(1);
    static final MongoClient CLIENT = MongoClients.create(MongoDb.shared().newDatabaseUrl());

    private Fixtures() {}

    static MongoDatabase newDatabase() {
        return CLIENT.getDatabase("test_" + UUID.randomUUID());
    }

    static String run(IdempotencyGuard guard, String key, Operation<String, RuntimeException> operation) {
        return guard.run(
                        IdempotencyScope.of("shop"),
                        IdempotencyKey.of(key),
                        PayloadFingerprint.of("20 EUR"),
                        TEXT,
                        operation)
                .value();
    }

    static Claim claim(Duration lease, Duration retention) {
        byte[] id = new byte[32];
        ThreadLocalRandom.current().nextBytes(id);
        return Claim.of(Ownership.of(RecordId.of(id), 1, lease, retention), new byte[] {1}, new byte[] {2}, id);
    }
}
