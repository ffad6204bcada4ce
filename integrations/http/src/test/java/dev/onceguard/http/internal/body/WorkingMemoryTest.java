package dev.onceguard.http.internal.body;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.onceguard.http.Refusal;
import dev.onceguard.http.internal.body.WorkingMemory.Turn;
import java.time.Duration;
import org.junit.jupiter.api.Test;

class WorkingMemoryTest {
    private static final int MORE_THAN_THERE_IS = 1 << 30;

    private final WorkingMemory memory = new WorkingMemory(64 << 20, Duration.ZERO);

    @Test
    void aBodyThatNeedsMoreThanThereIsGoesAloneAndTheNextIsRefusedAtItsDeadline() {
        try (Turn first = take(MORE_THAN_THERE_IS);
                Turn second = take(1 << 20)) {
            assertThat(first.wasMissed()).isFalse();
            assertThatThrownBy(second::refuseIfMissed).isInstanceOf(Refusal.class);
        }
        assertThat(take(MORE_THAN_THERE_IS).wasMissed()).isFalse();
        assertThat(take(1 << 20).wasMissed()).isTrue();
    }

    @Test
    void aModestBodyDoesNotWaitForTheLargest() {
        take(MORE_THAN_THERE_IS);
        assertThat(take(100_000).wasMissed()).isFalse();
    }

    @Test
    void aRequestThatAFunctionKeptTakesNoTurnLater() {
        Turn over = memory.turnFor(MORE_THAN_THERE_IS);
        over.close();
        over.await();
        assertThat(take(MORE_THAN_THERE_IS).wasMissed()).isFalse();
    }

    private Turn take(int bodySize) {
        Turn turn = memory.turnFor(bodySize);
        turn.await();
        return turn;
    }
}
