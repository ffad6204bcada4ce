package dev.onceguard;

import static java.time.Duration.ZERO;
import static java.time.Duration.ofDays;
import static java.time.Duration.ofMillis;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.onceguard.store.StoredRecord;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.FutureTask;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Stream;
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

    @Test
    void listingAndErasingPassOnWhatTheStoreAnswers() {
        reserve().close();
        IdempotencyGuard operator = guard.using(new FaultyStore(map) {
            @Override
            public List<StoredRecord> unfinished(Duration olderThan, int limit) {
                return List.of(stored());
            }

            @Override
            public long eraseResults(byte[] scopePrefix, byte[] replacement) {
                return scopePrefix.length;
            }
        });

        assertThat(operator.unfinished(ZERO, 1)).map(IdempotencyRecord::key).containsExactly(KEY);
        assertThat(operator.eraseResults(IdempotencyScope.of("abc"))).isEqualTo(7);
    }

    @Test
    void purgeRestsBetweenBatchesOnlyWhileOperationsRun() throws Exception {
        assertThat(restsWhilePurging()).isFalse();
        try (Reservation running = reserve()) {
            assertThat(restsWhilePurging()).isTrue();
        }
    }

    /** Each of two batches takes a while, so that a rest after the first is long enough to be seen. */
    private boolean restsWhilePurging() throws Exception {
        AtomicInteger batches = new AtomicInteger();
        FutureTask<Long> purge = new FutureTask<>(guard.using(new FaultyStore(map) {
            @Override
            public int purgeExpired(int limit) {
                pause(100);
                return batches.incrementAndGet() == 1 ? limit : 1;
            }
        })::purgeExpired);
        Thread thread = new Thread(purge);
        thread.start();
        AtomicBoolean rested = new AtomicBoolean();
        await(() -> {
            List<String> calls = Stream.of(thread.getStackTrace())
                    .map(StackTraceElement::getMethodName)
                    .toList();
            rested.compareAndSet(false, Collections.indexOfSubList(calls, List.of("parkNanos", "purgeExpired")) >= 0);
            return purge.isDone();
        });
        assertThat(purge.get()).isEqualTo(501);
        return rested.get();
    }

    @Test
    void closingTheScheduleEndsAPurgeThatHasMoreToDo() {
        AtomicInteger batches = new AtomicInteger();
        IdempotencyGuard endless = guard.using(new FaultyStore(map) {
            @Override
            public int purgeExpired(int limit) {
                batches.incrementAndGet();
                pause(1);
                return limit;
            }
        });
        try (PurgeSchedule schedule = endless.purgeEvery(ofMillis(1))) {
            await(() -> batches.get() > 3);
        }
        int atClose = batches.get();
        pause(100);

        assertThat(batches).hasValueLessThan(atClose + 2);
    }
}
