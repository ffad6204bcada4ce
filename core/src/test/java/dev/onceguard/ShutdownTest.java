package dev.onceguard;

import static dev.onceguard.IdempotencyEvent.Kind.ABANDONED;
import static dev.onceguard.IdempotencyEvent.Kind.EXECUTED;
import static dev.onceguard.IdempotencyEvent.Kind.RECORDED_LATE;
import static dev.onceguard.IdempotencyEvent.Kind.UNRECORDED;
import static java.time.Duration.ofMinutes;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import dev.onceguard.internal.concurrent.Job;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;

class ShutdownTest extends GuardFixture {

    @Test
    void newClaimsAreRefusedByEveryDerivedGuard() {
        IdempotencyGuard derived = guard.using(store).toBuilder().build();

        assertThat(guard.shutdown(Duration.ZERO)).isTrue();

        guard = derived;
        assertThatThrownBy(this::retry)
                .isInstanceOf(StoreUnavailableException.class)
                .hasMessageContaining("has been shut down");
        assertThatThrownBy(() -> reserve(2)).isInstanceOf(StoreUnavailableException.class);
        assertThat(guard.runAsync(SCOPE, KEY, PAYLOAD, TEXT, r -> new CompletableFuture<>()))
                .isCompletedExceptionally();
        assertThat(store.calls).isEmpty();
        assertThat(guard.shutdown(Duration.ZERO)).isTrue();
    }

    @Test
    void runningOperationIsRenewedUntilItEnds() {
        Reservation running = reserve();
        store.before = method -> {
            if (method.equals("renew") && store.count("renew") == 8) {
                guard.complete(running, TEXT, "a");
            }
        };

        assertThat(guard.shutdown(ofMinutes(1))).isTrue();

        assertThat(kinds()).containsExactly(EXECUTED);
    }

    @Test
    void claimUnderWayCounts() {
        List<Boolean> answers = new ArrayList<>();
        store.before = method -> answers.add(guard.shutdown(Duration.ZERO));

        assertThat(retry().recorded()).isTrue();

        assertThat(answers).containsExactly(false, false);
        assertThat(guard.shutdown(Duration.ZERO)).isTrue();
    }

    @Test
    void pendingResultIsRecorded() {
        leaveAResultPending();
        store.recover();

        assertThat(guard.shutdown(ofSeconds(1))).isTrue();

        assertThat(kinds()).containsExactly(UNRECORDED, RECORDED_LATE);
    }

    @Test
    void whatIsLeftIsReportedAndThenTheStoreIsLeftAlone() {
        Reservation running = reserve(1).get(0);
        leaveAResultPending();

        assertThat(guard.shutdown(ofSeconds(1))).isFalse();
        assertThat(kinds()).containsExactly(UNRECORDED, ABANDONED);
        assertThat(logged(SCOPE.idOf(KEY) + ", attempt 1 succeeded, but will not be recorded"))
                .isTrue();
        assertThat(logged("1 operation(s) are still running")).isTrue();

        guard.complete(running, TEXT, "a");
        assertThat(kinds()).containsExactly(UNRECORDED, ABANDONED, UNRECORDED, ABANDONED);
        store.calls.clear();
        time.pass(ofMinutes(1));
        assertThat(store.calls).isEmpty();
    }

    @Test
    void exitWaitsForAPendingResultAndHasNoHookOtherwise() {
        leaveAResultPending();
        store.recover();

        time.exitHooks.get(0).run();

        assertThat(kinds()).containsExactly(UNRECORDED, RECORDED_LATE);
        assertThat(time.exitHooks).isEmpty();
    }

    @Test
    void exitLeavesAResultToAShutdownThatWaitsLonger() {
        leaveAResultPending();
        time.exitHooks.get(0).run();
        store.recover();

        assertThat(guard.shutdown(ofSeconds(1))).isTrue();

        assertThat(kinds()).containsExactly(UNRECORDED, RECORDED_LATE);
    }

    @Test
    void resultThatIsGivenUpMeanwhileIsNoSuccess() {
        configure(settings -> settings.maxRunTime(ofMinutes(1)));
        leaveAResultPending();

        assertThat(guard.shutdown(ofMinutes(2))).isFalse();

        assertThat(kinds()).containsExactly(UNRECORDED, ABANDONED);
    }

    @Test
    void runningOperationMayMakeGuardedCallsAndNoOtherThreadMay() {
        Reservation running = reserve(1).get(0);
        List<Object> answers = new ArrayList<>();
        time.alarmFor(new Job() {
                    @Override
                    public long run() {
                        answers.add(CompletableFuture.supplyAsync(() -> catchThrowable(ShutdownTest.this::retry))
                                .join());
                        Reservation nested = reserve();
                        guard.complete(running, TEXT, "a");
                        answers.add(catchThrowable(ShutdownTest.this::retry));
                        nested.close();
                        return 0;
                    }

                    @Override
                    public boolean isIdle() {
                        return !answers.isEmpty();
                    }
                })
                .ringBy(time.now());

        assertThat(guard.shutdown(ofSeconds(1))).isTrue();

        assertThat(answers.get(0)).isInstanceOf(StoreUnavailableException.class);
        assertThat(answers.get(1)).as("once the operation has ended").isInstanceOf(StoreUnavailableException.class);
        assertThatThrownBy(this::retry).hasMessageContaining("has been shut down");
    }

    private void leaveAResultPending() {
        run(reservation -> {
            store.goDown();
            return "s3cret";
        });
    }
}
