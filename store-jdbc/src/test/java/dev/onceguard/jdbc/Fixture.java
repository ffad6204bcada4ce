package dev.onceguard.jdbc;

import static org.assertj.core.api.Assertions.assertThat;

import dev.onceguard.IdempotencyGuard;
import dev.onceguard.IdempotencyKey;
import dev.onceguard.IdempotencyScope;
import dev.onceguard.Outcome;
import dev.onceguard.PayloadFingerprint;
import dev.onceguard.ResultCodec;
import dev.onceguard.Run;
import dev.onceguard.jdbc.internal.record.Row;
import dev.onceguard.store.IdempotencyStore;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Proxy;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import javax.sql.DataSource;

/** Short ways to make the calls that most tests need. */
final class Fixture {

    static final IdempotencyScope SCOPE = IdempotencyScope.of("client:42", "place-order");
    static final PayloadFingerprint PAYLOAD = PayloadFingerprint.of("amount=10");

    private Fixture() {}

    static JdbcIdempotencyStore migrated(DataSource source) {
        JdbcIdempotencyStore store = JdbcIdempotencyStore.create(source);
        store.migrate();
        return store;
    }

    static Run<String> run(IdempotencyGuard guard, String key, String answer) {
        return guard.run(SCOPE, IdempotencyKey.of(key), PAYLOAD, ResultCodec.string(), reservation -> answer);
    }

    /** After these, the store expects the next key to be new too. */
    static void bringNewKeys(IdempotencyGuard guard, String prefix) {
        for (int n = 0; n < NewKeys.STREAK; n++) {
            assertThat(run(guard, prefix + n, "first").replayed()).isFalse();
        }
    }

    /** A joined claim and one among new keys each have a statement of their own, whose count a setting could change. */
    static void assertEachKindOfClaimRunsOnce(DataSource source) throws SQLException {
        JdbcIdempotencyStore store = JdbcIdempotencyStore.create(source);
        IdempotencyGuard guard = IdempotencyGuard.of(store);
        for (String answer : List.of("first", "second")) {
            try (Connection tx = source.getConnection()) {
                tx.setAutoCommit(false);
                assertThat(run(guard.using(store.joining(tx)), "joined'\\", answer)
                                .value())
                        .isEqualTo("first");
                tx.commit();
            }
        }
        bringNewKeys(guard, "new");
        assertThat(run(guard, "joined'\\", "third").value()).isEqualTo("first");
    }

    static Outcome begin(IdempotencyGuard guard, String key) {
        return guard.begin(SCOPE, IdempotencyKey.of(key), PAYLOAD);
    }

    /** A decorator that was written against the port alone. */
    static IdempotencyStore hiding(IdempotencyStore store) {
        return (IdempotencyStore) Proxy.newProxyInstance(
                IdempotencyStore.class.getClassLoader(),
                new Class<?>[] {IdempotencyStore.class},
                (proxy, method, args) -> {
                    try {
                        return method.isDefault()
                                ? InvocationHandler.invokeDefault(proxy, method, args)
                                : method.invoke(store, args);
                    } catch (InvocationTargetException e) {
                        throw e.getCause();
                    }
                });
    }

    static String shiftBack(Duration span) {
        return ("UPDATE onceguard_records SET started_at = started_at - %1$d, lease_ends_at = lease_ends_at - %1$d,"
                        + " expires_at = expires_at - %1$d")
                .formatted(Row.micros(span));
    }
}
