package dev.onceguard;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.onceguard.IdempotencyEvent.Kind;
import dev.onceguard.store.IdempotencyStore;
import dev.onceguard.store.RecordState;
import java.time.Duration;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class TransactionSupportTest extends GuardFixture implements TransactionSupport {

    private final List<Boolean> doomed = new ArrayList<>();
    private CompletableFuture<Boolean> commit = new CompletableFuture<>();
    private IdempotencyStore joined;

    @Override
    public IdempotencyStore join(IdempotencyStore own) {
        return joined != null ? joined : own;
    }

    @Override
    public CompletionStage<Boolean> outcome() {
        return commit;
    }

    @Override
    public void operationFailed(boolean isJoined) {
        doomed.add(isJoined);
    }

    @BeforeEach
    void follow() {
        configure(settings -> settings.transactions(this));
    }

    @Test
    void aResultIsStoredOnlyAfterTheCommit() {
        assertThat(retry().recorded()).isTrue();
        assertThat(found().state()).isEqualTo(RecordState.IN_PROGRESS);

        commit.complete(true);

        assertThat(retry().replayed()).isTrue();
        assertThat(kinds()).containsExactly(Kind.EXECUTED, Kind.REPLAYED);
        assertThat(doomed).isEmpty();
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void aRollbackOrAnUnknownEndFailsIt(boolean known) {
        retry();

        var unused = known ? commit.complete(false) : commit.completeExceptionally(new IllegalStateException());
        commit = null;

        assertThat(retry().value()).isEqualTo("attempt 2");
        assertThat(kinds()).containsExactly(Kind.FAILED, Kind.EXECUTED);
    }

    @Test
    void aResultThatComesAfterTheRollbackIsNotStored() {
        Reservation reservation = reserve();
        commit.complete(false);
        commit = null;

        assertThat(guard.complete(reservation, TEXT, "undone")).isFalse();
        assertThat(found().state()).isEqualTo(RecordState.FAILED);
    }

    @Test
    void aTransactionThatBeginsAfterTheClaimCountsToo() {
        commit = null;
        Reservation reservation = reserve();
        commit = new CompletableFuture<>();

        guard.complete(reservation, TEXT, "undone");
        commit.complete(false);

        assertThat(found().state()).isEqualTo(RecordState.FAILED);
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void aFutureThatEndsInAStrangersTransactionNeitherFollowsNorHarmsIt(boolean succeeds) {
        commit = null;
        CompletableFuture<String> work = new CompletableFuture<>();
        var unused = guard.runAsync(SCOPE, KEY, PAYLOAD, TEXT, reservation -> work);
        commit = new CompletableFuture<>();

        var unusedToo = succeeds ? work.complete("done") : work.completeExceptionally(new IllegalStateException());
        commit.complete(false);

        assertThat(found().state()).isEqualTo(succeeds ? RecordState.COMPLETED : RecordState.FAILED);
        assertThat(doomed).isEmpty();
    }

    @Test
    void aFutureFollowsTheTransactionOfItsCallEvenIfItHadToWait() {
        configure(settings -> settings.waitForResult(Duration.ofMinutes(1)));
        CompletableFuture<Boolean> callers = commit;
        commit = null;
        Reservation ahead = reserve();
        commit = callers;
        var waiting = guard.runAsync(SCOPE, KEY, PAYLOAD, TEXT, r -> CompletableFuture.completedFuture("undone"));
        commit = null;

        ahead.close();
        time.pass(Duration.ofSeconds(1));
        assertThat(waiting).isCompleted();
        callers.complete(false);

        assertThat(found().state()).isEqualTo(RecordState.FAILED);
    }

    @Test
    void anAsynchronousOperationThatFailsAtOnceKeepsItsCallersTransactionFromCommitting() {
        var unused = guard.runAsync(SCOPE, KEY, PAYLOAD, TEXT, r -> CompletableFuture.failedFuture(new Exception()));

        assertThat(doomed).containsExactly(false);
    }

    @Test
    void aBatchWaitsForTheCommit() {
        assertThat(guard.completeAll(Map.of(reserve(), "done"), TEXT)).isEmpty();
        assertThat(found().state()).isEqualTo(RecordState.IN_PROGRESS);

        commit.complete(true);

        assertThat(found().state()).isEqualTo(RecordState.COMPLETED);
    }

    @Test
    void aResultThatIsNotKeptIsNotCalledRecorded() {
        configure(settings -> settings.maxResultBytes(1));

        assertThat(retry().recorded()).isFalse();
        assertThat(guard.maxResultBytes()).isOne();
    }

    @Test
    void aFailureKeepsTheTransactionFromCommitting() {
        reserve().close();
        guard.failAll(List.of(reserve()));

        assertThat(doomed).containsExactly(false, false);
    }

    @Test
    void soDoesALeaseThatIsKnownToBeLost() {
        Reservation stale = reserve();
        map.advance(Duration.ofMinutes(1));
        reserve();
        assertThatThrownBy(() -> stale.step("a", TEXT, key -> "a")).isInstanceOf(ReservationLostException.class);

        assertThatThrownBy(() -> guard.complete(stale, TEXT, "late")).isInstanceOf(ReservationLostException.class);
        assertThat(doomed).containsExactly(false);
    }

    @Test
    void aLostLeaseInABatchEndsTheOthersToo() {
        Reservation stale = reserve();
        map.advance(Duration.ofMinutes(1));
        reserve();
        assertThatThrownBy(() -> stale.step("a", TEXT, key -> "a")).isInstanceOf(ReservationLostException.class);
        IdempotencyKey other = IdempotencyKey.of("other");
        Map<Reservation, String> values = new LinkedHashMap<>();
        values.put(stale, "late");
        values.put(((Outcome.Started) guard.begin(SCOPE, other, PAYLOAD)).reservation(), "undone");

        assertThatThrownBy(() -> guard.completeAll(values, TEXT)).isInstanceOf(ReservationLostException.class);

        assertThat(doomed).isNotEmpty();
        assertThat(guard.find(SCOPE, other).orElseThrow().state()).isEqualTo(RecordState.FAILED);
        assertThat(found().state()).as("the successor's record").isEqualTo(RecordState.IN_PROGRESS);
        assertThat(kinds()).containsExactly(Kind.LOST, Kind.FAILED);
    }

    @Test
    void aLossThatShowsAfterTheCommitIsLogged() {
        retry();
        map.advance(Duration.ofMinutes(1));
        reserve();

        commit.complete(true);

        assertThat(kinds()).containsExactly(Kind.LOST);
        assertThat(logged("was not recorded")).isTrue();
    }

    @Test
    void callsGoToTheStoreThatItJoins() {
        joined = new MapStore();
        commit = null;

        retry();

        assertThat(map.size()).isZero();
        assertThat(begin()).isInstanceOf(Outcome.Replay.class);
        assertThat(guard.beginAll(SCOPE, Map.of(KEY, PAYLOAD)).get(KEY)).isInstanceOf(Outcome.Replay.class);
    }
}
