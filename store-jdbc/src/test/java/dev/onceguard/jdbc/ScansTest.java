package dev.onceguard.jdbc;

import static dev.onceguard.jdbc.Fixture.SCOPE;
import static dev.onceguard.jdbc.Fixture.run;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.params.provider.EnumSource.Mode.MATCH_ANY;

import dev.onceguard.IdempotencyGuard;
import dev.onceguard.IdempotencyKey;
import dev.onceguard.Outcome;
import dev.onceguard.ResultCodec;
import dev.onceguard.ResultUnavailableException;
import dev.onceguard.jdbc.internal.record.Chunks;
import dev.onceguard.store.Claim;
import dev.onceguard.store.Completion;
import dev.onceguard.store.IdempotencyStore.Stage;
import dev.onceguard.store.Ownership;
import dev.onceguard.store.RecordId;
import dev.onceguard.store.StoredRecord;
import dev.onceguard.testservers.Database;
import dev.onceguard.testservers.Threads;
import java.nio.ByteBuffer;
import java.sql.Connection;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.concurrent.Future;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.EnumSource;

@ParameterizedClass
@EnumSource(value = Database.class, mode = MATCH_ANY, names = "MYSQL_9|POSTGRES|MARIADB|H2")
class ScansTest extends OrdersTest {

    private static final int RECORDS = 2 * Chunks.MAX_ROWS + 100;

    @Test
    void scansReachEveryRangeOnce() throws Exception {
        List<Claim> claims = new ArrayList<>();
        Random random = new Random(1);
        for (int i = 0; i < 2 * RECORDS; i++) {
            byte[] id = new byte[32];
            random.nextBytes(id);
            Ownership owner = Ownership.of(RecordId.of(id), 1, Duration.ofMinutes(1), Duration.ofHours(1));
            claims.add(Claim.of(owner, new byte[] {(byte) (i % 2), 7}, id, id));
        }
        store.claimAll(claims);
        store.completeAll(claims.subList(0, RECORDS).stream()
                .map(claim -> Completion.of(claim.owner(), new byte[] {1}))
                .toList());

        assertThat(store.unfinished(Duration.ZERO, Integer.MAX_VALUE))
                .extracting(StoredRecord::id)
                .containsExactlyInAnyOrderElementsOf(
                        claims.stream().skip(RECORDS).map(Claim::id).toList());
        assertThat(store.unfinished(Duration.ZERO, 7)).hasSize(7);
        assertThat(store.backlog().count(Stage.RUNNING)).isEqualTo(RECORDS);
        assertThat(store.eraseResults(new byte[] {0}, new byte[] {2})).isEqualTo(RECORDS);
        assertThat(store.eraseResults(new byte[] {0}, new byte[] {2})).isZero();
    }

    @Test
    void aScanOfManySlicesCountsEachRecordOnce() {
        int records = 3000;
        List<Claim> claims = new ArrayList<>();
        for (int i = 0; i < records; i++) {
            // The first ids lie on the edges of slices, and the scopes fill several hundred of PostgreSQL's pages.
            byte[] id = ByteBuffer.allocate(32).putInt(i << 16).array();
            byte[] scope = new byte[1500];
            new Random(i).nextBytes(scope);
            claims.add(Claim.of(
                    Ownership.of(RecordId.of(id), 1, Duration.ofHours(1), Duration.ofHours(1)), scope, id, id));
        }
        store.claimAll(claims);

        assertThat(store.backlog().count(Stage.RUNNING)).isEqualTo(records);
        assertThat(store.unfinished(Duration.ZERO, records + 1)).hasSize(records);
    }

    @Test
    void aListenerThatHearsOfAnExpiryMayUseTheOnlyConnection() {
        List<Object> seen = new ArrayList<>();
        IdempotencyGuard narrow =
                IdempotencyGuard.of(JdbcIdempotencyStore.create(database.pool(config -> config.setMaximumPoolSize(1))));
        IdempotencyGuard listening = narrow.toBuilder()
                .listener(event -> event.stage()
                        .ifPresent(stage -> seen.add(narrow.findById(event.id()).isPresent())))
                .build();
        for (String key : List.of("claimed", "purged")) {
            guard.fail(((Outcome.Started) Fixture.begin(guard, key)).reservation());
        }
        database.execute(Fixture.shiftBack(Duration.ofDays(2)));

        run(listening, "claimed", "afresh");
        listening.purgeExpired();

        assertThat(seen).containsExactly(true, false);
    }

    @Test
    void eraseWaitsForALockedRowWithoutHoldingTheOthers() throws Exception {
        run(guard, "locked", "secret");
        run(guard, "free", "secret");
        try (Connection tx = transaction()) {
            lock(tx, "locked");
            Future<Long> erased = Threads.start(() -> guard.eraseResults(SCOPE));
            await(() -> isErased("free"));
            assertThat(guard.forget(SCOPE, IdempotencyKey.of("free"))).isTrue();
            tx.commit();

            assertThat(erased.get()).isEqualTo(2);
        }
        assertThat(isErased("locked")).isTrue();
    }

    @Test
    void anErasureHoldsForAnAttemptThatIsRunning() {
        guarded(guard, "k1", reservation -> {
            assertThat(guard.eraseResults(SCOPE)).isOne();
            return reservation.step("charge", ResultCodec.string(), key -> "secret");
        });

        assertThat(isErased("k1")).isTrue();
    }

    @Test
    void anErasureDoesNotReturnWhileAJoinedAttemptIsUncommitted() throws Exception {
        run(guard, "earlier", "secret");
        SlowSource watched = new SlowSource(pool);
        IdempotencyGuard operator =
                IdempotencyGuard.of(watched.store().mergeCalls(true).build());
        try (Connection tx = transaction()) {
            order(tx, "k1", "secret");
            Future<Long> erased = Threads.start(() -> operator.eraseResults(SCOPE));
            await(() -> erased.isDone() || watched.reads.get() > 15);
            tx.commit();

            assertThat(erased.get()).isEqualTo(2);
        }
        assertThat(isErased("k1")).isTrue();
    }

    @Test
    void purgePassesOverAnExpiredKeyThatAnOpenTransactionHasClaimedAgain() throws Exception {
        run(guard, "reused", "old");
        run(guard, "expired", "old");
        database.execute(Fixture.shiftBack(Duration.ofDays(2)));
        try (Connection tx = transaction()) {
            order(tx, "reused", "new");
            assertThat(guard.purgeExpired()).isOne();
            tx.commit();
        }
        assertThat(run(guard, "reused", "third").value()).isEqualTo("new");
    }

    private boolean isErased(String key) {
        try {
            run(guard, key, "again");
            return false;
        } catch (ResultUnavailableException e) {
            return true;
        }
    }
}
