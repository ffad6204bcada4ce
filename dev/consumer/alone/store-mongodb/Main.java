import com.mongodb.client.MongoClient;
import com.mongodb.client.MongoClients;
import dev.onceguard.IdempotencyGuard;
import dev.onceguard.IdempotencyKey;
import dev.onceguard.IdempotencyScope;
import dev.onceguard.PayloadFingerprint;
import dev.onceguard.ResultCodec;
import dev.onceguard.mongodb.MongoIdempotencyStore;
import dev.onceguard.testservers.MongoDb;

/** Pays twice on MongoDB, and prints both answers. */
public final class Main {

    public static void main(String[] args) {
        try (MongoDb server = MongoDb.start(1);
                MongoClient client = MongoClients.create(server.newDatabaseUrl())) {
            MongoIdempotencyStore store = MongoIdempotencyStore.create(client.getDatabase("shop"));
            store.migrate();
            IdempotencyGuard guard = IdempotencyGuard.of(store);
            System.out.println(pay(guard, "receipt 1") + ", " + pay(guard, "receipt 2"));
        }
    }

    private static String pay(IdempotencyGuard guard, String receipt) {
        return guard.run(
                        IdempotencyScope.of("alice"),
                        IdempotencyKey.of("k1"),
                        PayloadFingerprint.of("450"),
                        ResultCodec.string(),
                        reservation -> receipt)
                .value();
    }
}
