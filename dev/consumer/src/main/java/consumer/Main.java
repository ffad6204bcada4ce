package consumer;

import dev.onceguard.IdempotencyGuard;
import dev.onceguard.IdempotencyKey;
import dev.onceguard.IdempotencyScope;
import dev.onceguard.cache.CaffeineIdempotencyStore;
import dev.onceguard.http.HttpRules;
import dev.onceguard.jdbc.JdbcIdempotencyStore;
import dev.onceguard.json.Jackson3Codec;
import dev.onceguard.json.JsonFingerprint;
import dev.onceguard.lettuce.LettuceIdempotencyStore;
import dev.onceguard.store.IdempotencyStore;
import io.lettuce.core.RedisClient;
import java.util.List;
import org.jdbi.v3.core.Jdbi;
import static java.nio.charset.StandardCharsets.UTF_8;
import tools.jackson.databind.json.JsonMapper;

/** Pays twice on each of two stores, and fails unless it has paid once. */
public final class Main {

    record Receipt(int number) {}

    private Main() {}

    public static void main(String[] args) {
        JdbcIdempotencyStore sql = JdbcIdempotencyStore.create(Jdbi.create("jdbc:h2:mem:consumer;DB_CLOSE_DELAY=-1"));
        sql.migrate();
        for (IdempotencyStore store : List.of(sql, CaffeineIdempotencyStore.create())) {
            IdempotencyGuard guard = IdempotencyGuard.of(store);
            Receipt first = pay(guard, "{\"cents\":1,\"to\":\"b\"}", 1);
            if (!pay(guard, "{\"to\":\"b\",\"cents\":1}", 2).equals(first)) {
                throw new AssertionError("Paid twice");
            }
            if (!HttpRules.builder(guard).build().guards("POST")) {
                throw new AssertionError("A POST is not guarded");
            }
        }
        buildOnLettuce();
        System.out.println("Paid once on Java " + Runtime.version().feature() + ", with core in " + IdempotencyGuard.class.getModule());
    }

    /** Needs no server: a store connects only for a record. */
    private static void buildOnLettuce() {
        try (RedisClient client = RedisClient.create("redis://127.0.0.1")) {
            LettuceIdempotencyStore store = LettuceIdempotencyStore.builder(client).keyPrefix("shop:").build();
            store.purgeExpired(1);
        }
        if (Main.class.getClassLoader().getResource("redis/clients/jedis/Jedis.class") != null) {
            throw new AssertionError("The store on Lettuce has brought Jedis");
        }
    }

    private static Receipt pay(IdempotencyGuard guard, String json, int number) {
        return guard.run(
                        IdempotencyScope.of("client:42", "pay"),
                        IdempotencyKey.of("k1"),
                        JsonFingerprint.create().of(json.getBytes(UTF_8)),
                        Jackson3Codec.of(new JsonMapper(), Receipt.class),
                        reservation -> new Receipt(number))
                .value();
    }
}
