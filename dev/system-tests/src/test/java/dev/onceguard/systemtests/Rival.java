package dev.onceguard.systemtests;

import static org.assertj.core.api.Assertions.assertThat;

import dev.onceguard.IdempotencyGuard;
import dev.onceguard.IdempotencyRecord;
import dev.onceguard.Outcome;
import dev.onceguard.Reservation;
import dev.onceguard.ResultCodec;
import dev.onceguard.jdbc.JdbcIdempotencyStore;
import java.time.Duration;
import java.util.Optional;
import javax.sql.DataSource;

/** A guard in the test's own JVM that wants the {@link Owner}'s key. */
final class Rival {

    /** Never renewed within a test, so a record's lease end tells when the rival claimed it. */
    static final Duration LEASE = Duration.ofHours(1);

    private static final Duration PATIENCE = Duration.ofSeconds(30);

    private final IdempotencyGuard guard;

    Rival(DataSource dataSource) {
        guard = IdempotencyGuard.builder(JdbcIdempotencyStore.create(dataSource))
                .lease(LEASE)
                .build();
    }

    /** Asks again and again while the key is in progress, for at most this long. */
    Outcome keepTrying(Duration limit) {
        return guard.toBuilder().waitForResult(limit).build().begin(Owner.SCOPE, Owner.KEY, Owner.PAYLOAD);
    }

    Reservation awaitTakeover() {
        return await(Outcome.Started.class).reservation();
    }

    String awaitReplay() {
        return await(Outcome.Replay.class).value(ResultCodec.string());
    }

    void complete(Reservation reservation, String result) {
        assertThat(guard.complete(reservation, ResultCodec.string(), result)).isTrue();
    }

    Optional<IdempotencyRecord> find() {
        return guard.find(Owner.SCOPE, Owner.KEY);
    }

    private <T extends Outcome> T await(Class<T> expected) {
        Outcome outcome = keepTrying(PATIENCE);
        assertThat(outcome).isInstanceOf(expected);
        return expected.cast(outcome);
    }
}
