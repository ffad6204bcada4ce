package dev.onceguard.store;

import static org.assertj.core.api.Assertions.assertThat;

import dev.onceguard.OperationInProgressException;
import java.time.Duration;
import java.time.Instant;
import org.junit.jupiter.api.Test;

class ClaimResultTest {

    private static final Duration CENTURY = Duration.ofDays(36_525);

    @Test
    void theTimesOfADamagedRecordDoNotOverflowInTheAnswer() {
        Duration damaged = Duration.ofSeconds(Instant.MAX.getEpochSecond());

        ClaimResult busy = ClaimResult.inProgress(damaged, damaged);

        assertThat(new OperationInProgressException(busy.leaseLeft()).retryAfter())
                .isEqualTo(CENTURY);
        assertThat(busy.age()).isEqualTo(CENTURY);
        assertThat(Removal.refused(damaged).leaseLeft()).contains(CENTURY);
    }
}
