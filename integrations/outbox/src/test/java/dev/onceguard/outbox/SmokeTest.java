package dev.onceguard.outbox;

import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.onceguard.IdempotencyGuard;
import dev.onceguard.IdempotencyKey;
import dev.onceguard.IdempotencyScope;
import dev.onceguard.ResultCodec;
import dev.onceguard.jdbc.JdbcIdempotencyStore;
import dev.onceguard.testservers.Database;
import dev.onceguard.testservers.TestDatabase;
import java.sql.Connection;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import javax.sql.DataSource;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class SmokeTest {
    @ParameterizedTest
    @EnumSource(names = {"H2", "POSTGRES"})
    void works(Database kind) throws Exception {
        try (TestDatabase db = kind.create()) {
            DataSource pool = db.pool();
            JdbcIdempotencyStore store = JdbcIdempotencyStore.create(pool);
            store.migrate();
            IdempotencyGuard guard = IdempotencyGuard.of(store);
            try (Outbox outbox = Outbox.create(pool)) {
                List<String> sent = new CopyOnWriteArrayList<>();
                Effect<String> e = outbox.effect("r", ResultCodec.string(), (p, k) -> sent.add(p));
                Resumable<String, String> r = outbox.resumable("p", guard, ResultCodec.string(), ResultCodec.string(), (o, res) -> {
                    if (res.attempt() == 1) throw new IllegalStateException();
                    try (Connection c = pool.getConnection()) {
                        c.setAutoCommit(false);
                        e.add(c, o);
                        c.commit();
                    }
                    return o;
                });
                outbox.migrate();
                outbox.start();
                assertThatThrownBy(() -> r.run(IdempotencyScope.of("a"), IdempotencyKey.of("k"), "x")).isInstanceOf(IllegalStateException.class);
                await().until(() -> sent.equals(List.of("x")) && outbox.backlog().waiting() == 0);
            }
        }
    }
}
