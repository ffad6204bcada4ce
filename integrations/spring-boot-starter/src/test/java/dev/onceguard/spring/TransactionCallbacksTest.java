package dev.onceguard.spring;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import dev.onceguard.IdempotencyGuard;
import dev.onceguard.IdempotencyKey;
import dev.onceguard.IdempotencyScope;
import dev.onceguard.OperationInProgressException;
import dev.onceguard.PayloadFingerprint;
import dev.onceguard.cache.CaffeineIdempotencyStore;
import dev.onceguard.jdbc.JdbcIdempotencyStore;
import dev.onceguard.testservers.Database;
import dev.onceguard.testservers.TestDatabase;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;
import javax.sql.DataSource;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.boot.autoconfigure.AutoConfigurations;
import org.springframework.boot.test.context.runner.ApplicationContextRunner;
import org.springframework.jdbc.datasource.DataSourceTransactionManager;
import org.springframework.jdbc.datasource.TransactionAwareDataSourceProxy;
import org.springframework.transaction.support.TransactionSynchronization;
import org.springframework.transaction.support.TransactionSynchronizationManager;
import org.springframework.transaction.support.TransactionTemplate;

/** Calls that come while a transaction is ending, or while their first run waits for it to end. */
class TransactionCallbacksTest {
    private final TestDatabase database = Database.H2.create();
    private final AtomicInteger runs = new AtomicInteger();

    @AfterEach
    void drop() {
        database.close();
    }

    /** That is where a TransactionalEventListener runs. */
    @Test
    void aCallAfterCompletionRunsOnATransactionAwareSource() {
        DataSource aware = new TransactionAwareDataSourceProxy(database.pool());
        List<Throwable> thrown = new ArrayList<>();

        withInjected(
                aware,
                guard -> inTransaction(
                        aware,
                        () -> TransactionSynchronizationManager.registerSynchronization(
                                new TransactionSynchronization() {
                                    @Override
                                    public void afterCompletion(int status) {
                                        thrown.add(catchThrowable(() -> run(guard)));
                                    }
                                })));

        assertThat(thrown).containsOnlyNulls();
        assertThat(runs).hasValue(1);
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void aCallAfterCommitIsRecordedOnAPoolWithoutAutoCommit(boolean injected) {
        DataSource pool = database.pool(config -> config.setAutoCommit(false));
        Consumer<IdempotencyGuard> twice = guard -> {
            for (int i = 0; i < 2; i++) {
                inTransaction(
                        pool,
                        () -> TransactionSynchronizationManager.registerSynchronization(
                                new TransactionSynchronization() {
                                    @Override
                                    public void afterCommit() {
                                        run(guard);
                                        assertThat(catchThrowable(() -> guard.runVoid(
                                                        IdempotencyScope.of("bob"),
                                                        IdempotencyKey.of("k1"),
                                                        PayloadFingerprint.none(),
                                                        reservation -> {
                                                            throw new IllegalStateException("declined");
                                                        })))
                                                .hasMessage("declined");
                                    }
                                }));
            }
        };

        if (injected) {
            withInjected(pool, twice);
        } else {
            JdbcIdempotencyStore store = JdbcIdempotencyStore.create(pool);
            store.migrate();
            twice.accept(IdempotencyGuard.of(store));
        }

        assertThat(runs).hasValue(1);
    }

    @Test
    void aHandBuiltGuardReplaysADuplicateWithinOneTransaction() {
        IdempotencyGuard guard = IdempotencyGuard.of(CaffeineIdempotencyStore.create());

        inTransaction(database.pool(), () -> {
            run(guard);
            run(guard);
        });

        assertThat(runs).hasValue(1);
    }

    @Test
    void alsoFromOneSavepointToTheNext() {
        IdempotencyGuard guard = IdempotencyGuard.of(CaffeineIdempotencyStore.create());
        DataSource pool = database.pool();
        TransactionTemplate nested = new TransactionTemplate(new DataSourceTransactionManager(pool));
        nested.setPropagationBehavior(TransactionTemplate.PROPAGATION_NESTED);

        inTransaction(pool, () -> {
            nested.executeWithoutResult(undone -> {
                run(guard);
                undone.setRollbackOnly();
            });
            nested.executeWithoutResult(item -> run(guard));
            nested.executeWithoutResult(item -> run(guard));
        });

        assertThat(runs).hasValue(2);
    }

    @Test
    void aTransactionOfItsOwnGetsNoResultThatIsNotCommitted() {
        IdempotencyGuard guard = IdempotencyGuard.of(CaffeineIdempotencyStore.create());
        DataSource pool = database.pool();
        TransactionTemplate apart = new TransactionTemplate(new DataSourceTransactionManager(pool));
        apart.setPropagationBehavior(TransactionTemplate.PROPAGATION_REQUIRES_NEW);

        inTransaction(pool, () -> {
            run(guard);
            assertThat(catchThrowable(() -> apart.executeWithoutResult(status -> run(guard))))
                    .isInstanceOf(OperationInProgressException.class);
        });
    }

    private void run(IdempotencyGuard guard) {
        guard.runVoid(
                IdempotencyScope.of("ann"),
                IdempotencyKey.of("k1"),
                PayloadFingerprint.none(),
                reservation -> runs.incrementAndGet());
    }

    private static void inTransaction(DataSource source, Runnable work) {
        new TransactionTemplate(new DataSourceTransactionManager(source)).executeWithoutResult(status -> work.run());
    }

    private static void withInjected(DataSource source, Consumer<IdempotencyGuard> use) {
        new ApplicationContextRunner()
                .withConfiguration(AutoConfigurations.of(OnceguardAutoConfiguration.class))
                .withBean(DataSource.class, () -> source)
                .withPropertyValues("onceguard.jdbc.initialize-schema=always")
                .run(context -> use.accept(context.getBean(IdempotencyGuard.class)));
    }
}
