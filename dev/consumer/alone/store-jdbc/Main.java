import dev.onceguard.IdempotencyGuard;
import dev.onceguard.IdempotencyKey;
import dev.onceguard.IdempotencyScope;
import dev.onceguard.PayloadFingerprint;
import dev.onceguard.ResultCodec;
import dev.onceguard.jdbc.JdbcIdempotencyStore;
import org.sqlite.SQLiteDataSource;

/** Pays twice on SQLite, and prints both answers. */
public final class Main {

    public static void main(String[] args) {
        SQLiteDataSource file = new SQLiteDataSource();
        file.setUrl("jdbc:sqlite:target/records.db");
        JdbcIdempotencyStore store = JdbcIdempotencyStore.create(file);
        store.migrate();
        IdempotencyGuard guard = IdempotencyGuard.of(store);
        System.out.println(pay(guard, "receipt 1") + ", " + pay(guard, "receipt 2"));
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
