package dev.onceguard;

import static dev.onceguard.IdempotencyEvent.Kind.EXECUTED;
import static dev.onceguard.IdempotencyEvent.Kind.IN_PROGRESS;
import static dev.onceguard.IdempotencyEvent.Kind.REPLAYED;
import static java.time.Duration.ofHours;
import static java.time.Duration.ofMillis;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import java.util.function.Consumer;
import org.junit.jupiter.api.Test;

class WaitingTest extends GuardFixture {

    @Test
    void waitingRetryReplaysTheFirstAnswer() {
        assertThat(retryWhile(first -> guard.complete(first, TEXT, "a")).value())
                .isEqualTo("a");
        assertThat(kinds()).containsExactly(EXECUTED, REPLAYED);
    }

    @Test
    void waitingRetryTakesOverAfterAFailure() {
        assertThat(retryWhile(Reservation::close).value()).isEqualTo("attempt 2");
    }

    @Test
    void waitEndsAtItsLimit() {
        configure(b -> b.waitForResult(ofMillis(60)));
        try (Reservation first = reserve()) {
            assertThatThrownBy(() -> retry()).isInstanceOf(OperationInProgressException.class);
            assertThat(kinds()).containsExactly(IN_PROGRESS);
            assertThat(events.get(0).duration()).isEqualTo(ofMillis(60));
            assertThat(store.count("claim")).isLessThan(20);
        }
    }

    @Test
    void interruptEndsTheWait() {
        configure(b -> b.waitForResult(ofHours(1)));
        try (Reservation first = reserve()) {
            Thread.currentThread().interrupt();
            Throwable thrown = catchThrowable(this::retry);
            assertThat(Thread.interrupted()).isTrue();
            assertThat(thrown).isInstanceOf(OperationInProgressException.class);
        }
    }

    private Run<String> retryWhile(Consumer<Reservation> ending) {
        configure(b -> b.waitForResult(ofHours(1)));
        Reservation first = reserve();
        store.before = method -> {
            if (method.equals("claim") && store.count("claim") == 4) {
                ending.accept(first);
            }
        };
        return retry();
    }
}
