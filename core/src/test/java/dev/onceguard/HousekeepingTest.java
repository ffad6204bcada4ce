package dev.onceguard;

import static java.time.Duration.ZERO;
import static java.time.Duration.ofDays;
import static java.time.Duration.ofMillis;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import org.junit.jupiter.api.Test;

class HousekeepingTest extends GuardFixture {

    @Test
    void scheduledPurgeOutlivesAnOutageAndStopsWhenClosed() {
        retry();
        map.advance(ofDays(1));
        store.goDown();

        try (PurgeSchedule schedule = guard.purgeEvery(ofMillis(5))) {
            await(() -> logged("The scheduled purge failed"));
            store.recover();
            await(() -> map.size() == 0);
        }
        long purges = store.count("purge");
        pause(100);

        assertThat(store.count("purge"))
                .as("with one that may have been under way")
                .isLessThan(purges + 2);
    }

    @Test
    void storeThatCannotListOrEraseSaysSo() {
        assertThatThrownBy(() -> guard.unfinished(ZERO, 10_000)).isInstanceOf(UnsupportedOperationException.class);
        assertThatThrownBy(() -> guard.eraseResults(SCOPE)).isInstanceOf(UnsupportedOperationException.class);
    }

    @Test
    void badArgumentsNameTheirLimits() {
        assertThatIllegalArgumentException()
                .isThrownBy(() -> guard.unfinished(ZERO, 0))
                .withMessageContaining("1 to 10000");
        assertThatIllegalArgumentException().isThrownBy(() -> guard.unfinished(ZERO, 10_001));
        assertThatIllegalArgumentException().isThrownBy(() -> guard.unfinished(ofMillis(-1), 1));
        assertThatIllegalArgumentException()
                .isThrownBy(() -> guard.purgeEvery(ZERO))
                .withMessageContaining("from 1 ms");
    }
}
