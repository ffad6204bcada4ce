package dev.onceguard;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.util.Map;
import org.junit.jupiter.api.Test;

class FormerFingerprintTest extends GuardFixture {

    private static final PayloadFingerprint TODAY = PayloadFingerprint.of("v2", "amount=10");

    @Test
    void anOldRecordReplays() {
        retry();

        assertThat(runWith(TODAY.orFormerly(() -> PAYLOAD)).replayed()).isTrue();
        assertThat(guard.beginAll(SCOPE, Map.of(KEY, TODAY.orFormerly(() -> PAYLOAD)))
                        .get(KEY))
                .isInstanceOf(Outcome.Replay.class);
        assertThat(kinds()).doesNotContain(IdempotencyEvent.Kind.MISMATCH);
    }

    @Test
    void soDoesOneFromTwoChangesAgo() {
        retry();

        assertThat(runWith(TODAY.orFormerly(() -> PayloadFingerprint.none().orFormerly(() -> PAYLOAD)))
                        .replayed())
                .isTrue();
    }

    @Test
    void anOldRecordThatFailedKeepsItsDownstreamKeys() {
        Reservation first = reserve();
        first.close();

        assertThat(runWith(TODAY.orFormerly(() -> PAYLOAD)).value()).isEqualTo(first.downstreamKey("charge"));
    }

    @Test
    void theFormerOneIsNotTakenWithoutAMismatch() {
        PayloadFingerprint payload = TODAY.orFormerly(() -> {
            throw new AssertionError();
        });

        runWith(payload);

        assertThat(runWith(payload).replayed()).isTrue();
        assertThat(found().fingerprint()).isEqualTo(TODAY);
    }

    @Test
    void anotherPayloadIsStillRefused() {
        retry();

        assertThatThrownBy(() -> runWith(TODAY.orFormerly(() -> PayloadFingerprint.of("amount=11"))))
                .isInstanceOf(PayloadMismatchException.class);
    }

    @Test
    void aPartCarriesItsFormerOneIntoTheWhole() {
        runWith(PAYLOAD.and(PAYLOAD));

        assertThat(runWith(PAYLOAD.and(TODAY.orFormerly(() -> PAYLOAD))).replayed())
                .isTrue();
    }

    private Run<String> runWith(PayloadFingerprint payload) {
        return guard.run(SCOPE, KEY, payload, TEXT, reservation -> reservation.downstreamKey("charge"));
    }
}
