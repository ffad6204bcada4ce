package dev.onceguard.jdbc;

import static dev.onceguard.jdbc.Fixture.SCOPE;
import static dev.onceguard.jdbc.Fixture.run;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.params.provider.EnumSource.Mode.MATCH_ANY;

import dev.onceguard.IdempotencyGuard;
import dev.onceguard.IdempotencyKey;
import dev.onceguard.ResultCodec;
import dev.onceguard.ResultUnavailableException;
import dev.onceguard.jdbc.internal.record.Chunks;
import dev.onceguard.store.Claim;
import dev.onceguard.store.Completion;
import dev.onceguard.store.Ownership;
import dev.onceguard.store.RecordId;
import dev.onceguard.store.StoredRecord;
import dev.onceguard.testservers.Database;
import dev.onceguard.testservers.Threads;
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
        assertThat(store.eraseResults(new byte[] {0}, new byte[] {2})).isEqualTo(RECORDS);
        assertThat(store.eraseResults(new byte[] {0}, new byte[] {2})).isZero();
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
