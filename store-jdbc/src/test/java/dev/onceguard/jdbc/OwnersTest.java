package dev.onceguard.jdbc;

import static dev.onceguard.jdbc.Fixture.begin;
import static org.assertj.core.api.Assertions.assertThat;

import dev.onceguard.IdempotencyGuard;
import dev.onceguard.Outcome;
import dev.onceguard.Reservation;
import java.time.Duration;
import org.junit.jupiter.api.Timeout;

/** For tests in which a rival on a healthy pool tries to take an owner's key. {@code -Dlease=30} runs them at full length. */
@Timeout(value = 120, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
abstract class OwnersTest extends OrdersTest {

    static final Duration LEASE = Duration.ofSeconds(Long.getLong("lease", 3));

    static Duration leaseOfAtLeast(int seconds) {
        return Duration.ofSeconds(Math.max(LEASE.toSeconds(), seconds));
    }

    static IdempotencyGuard ownerOn(JdbcIdempotencyStore store) {
        return IdempotencyGuard.builder(store).lease(LEASE).build();
    }

    static Reservation reserve(IdempotencyGuard owner, String key) {
        return ((Outcome.Started) begin(owner, key)).reservation();
    }

    void assertKeptFor(Duration span, String key) {
        assertThat(begin(guard.toBuilder().waitForResult(span).build(), key)).isInstanceOf(Outcome.InProgress.class);
    }

    void assertKeptForALeaseAndAHalf(String key) {
        assertKeptFor(LEASE.multipliedBy(3).dividedBy(2), key);
    }
}
