package dev.onceguard;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.util.Map;
import org.junit.jupiter.api.Test;

class ScopeResolverTest extends GuardFixture {

    @Test
    void resolversChooseTheScopeInTurnForSingleCallsAndBatches() {
        configure(builder -> builder.scopeResolver((store, scope, key) -> IdempotencyScope.of(key.value()))
                .scopeResolver(
                        (store, scope, key) -> IdempotencyScope.of(scope.parts().get(0), "last")));

        guard.run(SCOPE, KEY, PAYLOAD, TEXT, reservation -> "paid");

        assertThat(events.get(0).scope().parts()).endsWith("last");
        assertThat(guard.find(SCOPE, KEY)).isEmpty();
        assertThat(guard.find(IdempotencyScope.of(KEY.value(), "last"), KEY)).isPresent();
        assertThat(guard.beginAll(SCOPE, Map.of(KEY, PAYLOAD)).get(KEY)).isInstanceOf(Outcome.Replay.class);
    }

    @Test
    void aResolverThatFindsTheStoreDownRefusesTheCallAndIsReported() {
        configure(builder -> builder.scopeResolver((store, scope, key) -> {
            throw new StoreUnavailableException("Down", null);
        }));

        assertThatThrownBy(() -> guard.begin(SCOPE, KEY, PAYLOAD)).isInstanceOf(StoreUnavailableException.class);
        assertThat(kinds()).containsExactly(IdempotencyEvent.Kind.STORE_UNAVAILABLE);
    }

    @Test
    void theFirstClaimsNoteStaysWithTheRecordAndIsNoPartOfItsId() {
        guard.run(SCOPE.withNote("north"), KEY, PAYLOAD, TEXT, reservation -> "paid");

        assertThat(guard.run(SCOPE.withNote("south"), KEY, PAYLOAD, TEXT, reservation -> "again")
                        .value())
                .isEqualTo("paid");
        IdempotencyScope found = guard.find(SCOPE, KEY).orElseThrow().scope();
        assertThat(found).isEqualTo(SCOPE);
        assertThat(found.note()).contains("north");
        assertThat(guard.forget(found, KEY)).isTrue();
    }

    @Test
    void theLongestScopeHasNoRoomForANote() {
        String part = "😀".repeat(255);
        IdempotencyScope longest = IdempotencyScope.of(part, part, part, part, part, part, part, part);

        assertThatThrownBy(() -> longest.withNote("north")).isInstanceOf(InvalidKeyException.class);
    }
}
