package dev.onceguard.reactive;

import static dev.onceguard.reactive.ReactiveApp.rows;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.onceguard.IdempotencyGuard;
import dev.onceguard.IdempotencyKey;
import dev.onceguard.IdempotencyScope;
import dev.onceguard.Outcome;
import dev.onceguard.PayloadFingerprint;
import dev.onceguard.Reservation;
import dev.onceguard.ResultUnavailableException;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Supplier;
import org.junit.jupiter.api.Test;
import org.springframework.dao.DataAccessException;
import org.springframework.r2dbc.connection.R2dbcTransactionManager;
import org.springframework.transaction.reactive.TransactionSynchronization;
import org.springframework.transaction.reactive.TransactionSynchronizationManager;
import org.springframework.transaction.reactive.TransactionalOperator;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.util.context.Context;
import reactor.util.retry.Retry;

class ReactiveTransactionsTest extends OnReactiveApp {

    private final TransactionalOperator operator =
            TransactionalOperator.create(ReactiveApp.bean(R2dbcTransactionManager.class));

    private Mono<String> write() {
        run();
        return ledger.write(key);
    }

    private void assertRunsAgainAndThenReplays(Mono<String> call) {
        assertThat(rows(key)).isZero();
        assertThat(get(call)).isNotNull().isEqualTo(get(call));
        assertThat(rows(key)).isOne();
        assertThat(runs).hasValue(2);
    }

    private void assertNeverRunsAgain(Mono<String> call) {
        assertThatThrownBy(() -> get(call)).isInstanceOf(ResultUnavailableException.class);
        assertThat(rows(key)).isOne();
    }

    @Test
    void aResubscriptionToATransactionalMethodIsGuardedToo() {
        Mono<String> call =
                desk.transactional(key, () -> write().flatMap(value -> runs.get() == 1 ? failure() : Mono.just(value)));

        assertThat(get(call.retry(1))).isEqualTo(get(call));
        assertThat(runs).hasValue(2);
        assertThat(rows(key)).isOne();
    }

    @Test
    void aCheckedExceptionReachesItsCallerAndLeavesNoWrites() {
        IOException checked = new IOException("The method's own");

        Object failure = get(desk.transactional(key, () -> write().then(Mono.error(checked)))
                .cast(Object.class)
                .onErrorResume(Mono::just));

        assertThat(failure).isSameAs(checked);
        assertRunsAgainAndThenReplays(desk.transactional(key, this::write));
    }

    @Test
    void aRefusedCommitFreesTheKey() {
        assertThatThrownBy(() -> get(desk.transactional(key, () -> write().then(ledger.spoilCommit()))))
                .isInstanceOf(DataAccessException.class);

        assertRunsAgainAndThenReplays(desk.transactional(key, this::write));
    }

    @Test
    void aCommitWhoseReplyIsLostIsNeverRepeated() throws Exception {
        ReactiveApp.PROXY.dropReplyTo("COMMIT");

        assertThatThrownBy(() -> get(desk.transactional(key, this::write))).isInstanceOf(RuntimeException.class);

        assertNeverRunsAgain(desk.transactional(key, this::write));
    }

    @Test
    void aCallersRollbackFreesTheKey() {
        Mono<String> call = desk.guarded(key, this::write);

        assertThatThrownBy(() -> get(desk.inTransaction(call.then(failure())))).isInstanceOf(ArithmeticException.class);

        assertRunsAgainAndThenReplays(operator.transactional(call));
    }

    @Test
    void aSubscriberThatLeavesAfterTheValueRollsBackAndFreesTheKey() {
        Mono<String> call = desk.guarded(key, this::write);

        assertThat(get(operator.execute(status -> call.concatWith(Mono.never())).next()))
                .isNotNull();

        assertRunsAgainAndThenReplays(call);
    }

    @Test
    void aCallerThatIsCancelledWhileItsTransactionIsSuspendedFreesTheKey() {
        CompletableFuture<Long> suspended = new CompletableFuture<>();
        Mono<String> call = desk.guarded(key, this::write);
        Mono<String> hung =
                desk.apart(Mono.fromRunnable(() -> suspended.complete(0L)).then(Mono.never()));

        get(desk.inTransaction(call.then(hung))
                .takeUntilOther(Mono.fromFuture(suspended).delayElement(Duration.ofMillis(20))));

        assertRunsAgainAndThenReplays(call.retryWhen(Retry.fixedDelay(100, Duration.ofMillis(20))));
    }

    @Test
    void aRollbackToASavepointFreesOnlyTheKeysAfterIt() {
        Mono<String> call = desk.guarded(key, this::write);
        Mono<String> before = desk.guarded(key + "-before", () -> ledger.write(key + "-before"));

        String kept = get(desk.inTransaction(before.delayUntil(
                value -> desk.afterSavepoint(call.then(failure())).onErrorComplete())));

        assertThat(get(before)).isEqualTo(kept);
        assertRunsAgainAndThenReplays(call);
    }

    @Test
    void aCallerCannotCommitTheWritesOfAFailedCall() {
        Mono<String> swallowed =
                desk.guarded(key, () -> write().then(failure())).onErrorReturn("fine");

        assertThatThrownBy(() -> get(desk.inTransaction(swallowed))).hasMessageContaining("was rolled back");

        assertRunsAgainAndThenReplays(desk.guarded(key, this::write));
    }

    @Test
    void aDuplicateReplaysInTheSameTransactionAndIsInProgressElsewhere() {
        Mono<String> call = desk.guarded(key, this::write);
        Mono<String> elsewhere = call.onErrorResume(e -> Mono.just(e.getClass().getSimpleName()))
                .contextWrite(context -> Context.empty());

        List<String> answers =
                get(operator.transactional(Flux.concat(call, call, elsewhere).collectList()));

        String first = get(call);
        assertThat(answers).containsExactly(first, first, "OperationInProgressException");
        assertThat(rows(key)).isOne();
    }

    @Test
    void aRetryIsTheCallAsItWasMadeAndAReplayIsTheValueAsItWasReturned() {
        Mono<Desk.Receipt> call = desk.save(key, new Desk.Receipt(), () -> run() == 1 ? failure() : Mono.empty());
        assertThatThrownBy(() -> get(call)).isInstanceOf(ArithmeticException.class);

        Desk.Receipt first = get(operator.transactional(call.doOnNext(receipt -> receipt.cents = 450)));

        Desk.Receipt replay = get(desk.save(key, new Desk.Receipt(), Mono::empty));
        assertThat(replay.id).isEqualTo(first.id);
        assertThat(replay.cents).isZero();
    }

    @Test
    void aCancelledTransactionRollsBackAllOfItsWorkBeforeTheRetryRuns() {
        CompletableFuture<Long> written = new CompletableFuture<>();
        AtomicBoolean ended = new AtomicBoolean();
        Mono<String> slow = desk.transactional(
                key,
                () -> write().doOnNext(value -> written.complete(0L))
                        .delayElement(Duration.ofMillis(200))
                        .then(ledger.write(key))
                        .doOnNext(value -> ended.set(true)));
        Mono<String> retry = desk.transactional(key, () -> write().thenReturn("after the end: " + ended));

        assertThat(get(slow.timeout(Mono.fromFuture(written), retry))).isEqualTo("after the end: true");

        assertThat(rows(key)).isOne();
    }

    @Test
    void aCallThatIsCancelledDuringItsCommitReplays() {
        CompletableFuture<Long> committing = new CompletableFuture<>();
        TransactionSynchronization slowCommit = new TransactionSynchronization() {
            @Override
            public Mono<Void> beforeCompletion() {
                committing.complete(0L);
                return Mono.delay(Duration.ofMillis(100)).then();
            }
        };
        Mono<String> call = desk.transactional(
                key,
                () -> TransactionSynchronizationManager.forCurrentTransaction()
                        .doOnNext(transaction -> transaction.registerSynchronization(slowCommit))
                        .then(write()));

        assertThat(get(call.timeout(Mono.fromFuture(committing), call))).isEqualTo(get(call));

        assertThat(runs).hasValue(1);
        assertThat(rows(key)).isOne();
    }

    @Test
    void aTransactionInsideACallNeverCommitsTwice() {
        Mono<String> call = desk.guarded(key, () -> desk.inTransaction(write()).then(failure()));

        assertThatThrownBy(() -> get(call)).isInstanceOf(ArithmeticException.class);

        assertNeverRunsAgain(call);
    }

    @Test
    void norDoesOneWhoseContextHasOnlyAReservation() {
        IdempotencyGuard guard = ReactiveApp.bean(IdempotencyGuard.class);
        Supplier<Outcome> begin =
                () -> guard.begin(IdempotencyScope.of("request"), IdempotencyKey.of(key), PayloadFingerprint.of(""));
        try (Reservation request = ((Outcome.Started) begin.get()).reservation()) {
            get(operator.transactional(write()).contextWrite(Context.of(Reservation.class, request)));
        }

        assertThatThrownBy(begin::get).isInstanceOf(ResultUnavailableException.class);
    }

    @Test
    void aRefusedCommitDoesNotTakeBackTheMarkOfAnother() {
        Mono<String> call = desk.guarded(
                key, () -> operator.transactional(write()).then(operator.transactional(ledger.spoilCommit())));

        assertThatThrownBy(() -> get(call)).isInstanceOf(DataAccessException.class);

        assertNeverRunsAgain(call);
    }

    @Test
    void aTransactionThatOnlyReadOrWasRefusedOrIsSafeToRepeatLetsTheCallRunAgain() {
        Mono<String> call = desk.guarded(
                key,
                () -> desk.inTransaction(ledger.read())
                        .then(desk.audit(ledger.write(key)))
                        .then(run() == 1 ? desk.inTransaction(ledger.spoilCommit()) : Mono.just("done")));

        assertThat(get(call.retry(1))).isEqualTo("done");
        assertThat(rows(key)).isEqualTo(2);
    }

    @Test
    void anInnerGuardedTransactionReplaysInTheOuterCallsRetry() {
        Mono<String> call = desk.guarded(
                key,
                () -> desk.transactional(key, () -> ledger.write(key))
                        .then(run() == 1 ? failure() : Mono.just("done")));

        assertThat(get(call.retry(1))).isEqualTo("done");
        assertThat(rows(key)).isOne();
    }

    @Test
    void anInnerGuardedTransactionUnderAFreshKeyIsRefusedAtItsSecondCommit() {
        Mono<String> call = desk.guarded(
                key,
                () -> desk.transactional(UUID.randomUUID().toString(), this::write)
                        .then(failure()));

        assertThatThrownBy(() -> get(call)).isInstanceOf(ArithmeticException.class);

        assertNeverRunsAgain(call);
    }
}
