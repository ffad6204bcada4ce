package dev.onceguard.outbox.internal.scheduler;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import java.util.concurrent.atomic.AtomicBoolean;
import org.junit.jupiter.api.Test;

class PaceTest {

    private final AtomicBoolean hasQueue = new AtomicBoolean();
    private final Pace pace = new Pace(hasQueue::get);

    private Duration pauseAfter(Duration sinceAdding) {
        long now = System.nanoTime() + sinceAdding.toNanos();
        return Duration.ofNanos(pace.nanosLeft(now, now));
    }

    @Test
    void itPollsOftenOnlyWhileAnEffectOfThisNodeIsAwaited() {
        assertThat(pauseAfter(Duration.ZERO)).hasSeconds(1);
        pace.added("committed");
        assertThat(pauseAfter(Duration.ofSeconds(1))).hasMillis(60);
        pace.picked("committed");
        assertThat(pauseAfter(Duration.ZERO)).hasSeconds(1);
        pace.added("rolled back");
        assertThat(pauseAfter(Duration.ofSeconds(6))).hasSeconds(1);
    }

    @Test
    void aWakeUpPollsAtOnceUnlessRowsAreStillQueued() {
        pace.committed();
        assertThat(pauseAfter(Duration.ZERO)).isZero();
        hasQueue.set(true);
        assertThat(pauseAfter(Duration.ZERO)).isPositive();
    }
}
