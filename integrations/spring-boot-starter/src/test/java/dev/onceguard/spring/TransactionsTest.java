package dev.onceguard.spring;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import dev.onceguard.IdempotencyGuard;
import dev.onceguard.IdempotencyKey;
import dev.onceguard.IdempotencyRecord;
import dev.onceguard.IdempotencyScope;
import dev.onceguard.PayloadFingerprint;
import dev.onceguard.ResultCodec;
import dev.onceguard.Run;
import dev.onceguard.spring.OrderDesk.Fault;
import dev.onceguard.store.RecordState;
import dev.onceguard.testservers.Database;
import dev.onceguard.testservers.TestDatabase;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.http.HttpResponse;
import java.util.List;
import java.util.Optional;
import java.util.UUID;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.AfterParameterizedClassInvocation;
import org.junit.jupiter.params.BeforeParameterizedClassInvocation;
import org.junit.jupiter.params.Parameter;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.transaction.PlatformTransactionManager;
import org.springframework.transaction.TransactionDefinition;
import org.springframework.transaction.support.TransactionTemplate;

/** On MySQL, under each transaction manager, with a store that joins the transaction and one that cannot. */
@ParameterizedClass(name = "JPA: {0}, store: {1}")
@CsvSource({"false, jdbc", "true, jdbc", "false, memory", "true, memory"})
class TransactionsTest {

    private static TestDatabase database;
    private static App app;

    @Parameter(0)
    boolean jpa;

    @Parameter(1)
    String store;

    private final String key = UUID.randomUUID().toString();

    @BeforeParameterizedClassInvocation
    static void start(boolean jpa, String store) {
        database = Database.MYSQL_9.create();
        database.execute(OrderDesk.TABLE);
        app = new App(
                jpa,
                List.of(OrderDesk.class),
                "spring.datasource.url=" + database.url(),
                "onceguard.store=" + store,
                "onceguard.jdbc.initialize-schema=always");
    }

    @AfterParameterizedClassInvocation
    static void stop() {
        if (app != null) {
            app.close();
            database.close();
        }
    }

    @ParameterizedTest
    @EnumSource(names = {"RUNTIME_EXCEPTION", "CHECKED_EXCEPTION", "LOST_COMMIT"})
    void aFailureAndItsRetriesLeaveOneOrder(Fault fault) throws Exception {
        OrderDesk desk = app.bean(OrderDesk.class);
        for (boolean annotated : List.of(true, false)) {
            String name = key + annotated;
            Callable<String> call = () -> annotated ? desk.annotated(name) : desk.injected(name);
            OrderDesk.NEXT.set(fault);

            Throwable thrown = catchThrowable(call::call);

            assertThat(thrown)
                    .isInstanceOf(fault == Fault.CHECKED_EXCEPTION ? IOException.class : RuntimeException.class);
            assertThat(orders(name)).isEmpty();
            assertThat(List.of(call.call(), call.call()))
                    .containsOnly(orders(name).get(0));
            assertThat(orders(name)).hasSize(1);
        }
    }

    @ParameterizedTest
    @EnumSource(names = {"RUNTIME_EXCEPTION", "CHECKED_EXCEPTION", "LOST_COMMIT"})
    void soTheyDoThroughAController(Fault fault) throws Exception {
        OrderDesk.NEXT.set(fault);

        assertThat(post().statusCode()).isEqualTo(500);

        assertThat(orders(key)).isEmpty();
        assertThat(List.of(post().body(), post().body()))
                .containsOnly(orders(key).get(0));
        assertThat(orders(key)).hasSize(1);
    }

    @Test
    void anOuterTransactionThatRollsBackTakesTheSuccessWithIt() throws Exception {
        String undone = transactions(TransactionDefinition.PROPAGATION_REQUIRED).execute(status -> {
            status.setRollbackOnly();
            return place();
        });

        assertThat(place()).isNotEqualTo(undone).isEqualTo(place());
        assertThat(orders(key)).hasSize(1);
    }

    @Test
    void soDoesANestedOneInATransactionThatCommits() throws Exception {
        // JPA has no nested transactions, so there the inner one stands alone.
        int inner = jpa ? TransactionDefinition.PROPAGATION_REQUIRES_NEW : TransactionDefinition.PROPAGATION_NESTED;
        String undone = transactions(TransactionDefinition.PROPAGATION_REQUIRED)
                .execute(outer -> transactions(inner).execute(status -> {
                    status.setRollbackOnly();
                    return place();
                }));

        assertThat(place()).isNotEqualTo(undone);
        assertThat(orders(key)).hasSize(1);
    }

    @Test
    void aCallerThatSwallowsTheFailureCannotCommitItsWrites() throws Exception {
        OrderDesk.NEXT.set(Fault.CHECKED_EXCEPTION);

        Throwable atCommit = catchThrowable(() -> transactions(TransactionDefinition.PROPAGATION_REQUIRED)
                .executeWithoutResult(status -> assertThatThrownBy(this::place).hasCauseInstanceOf(IOException.class)));

        assertThat(orders(key)).isEmpty();
        // Only where a savepoint undoes everything may the rest of the transaction stand.
        assertThat(atCommit == null).isEqualTo(!jpa && store.equals("jdbc"));
    }

    @Test
    void norCanOneThatSwallowsItInATemplate() {
        IdempotencyGuard guard = app.bean(IdempotencyGuard.class);

        Throwable atCommit = catchThrowable(() -> transactions(TransactionDefinition.PROPAGATION_REQUIRED)
                .executeWithoutResult(status -> assertThatThrownBy(() -> guard.runVoid(
                                IdempotencyScope.of("ann"),
                                IdempotencyKey.of(key),
                                PayloadFingerprint.none(),
                                reservation -> {
                                    app.bean(JdbcTemplate.class).update("INSERT INTO orders VALUES (?, ?)", key, key);
                                    throw new IOException();
                                }))
                        .isInstanceOf(IOException.class)));

        assertThat(orders(key)).isEmpty();
        assertThat(atCommit == null).isEqualTo(!jpa && store.equals("jdbc"));
    }

    @Test
    void aFutureThatAStrangersTransactionCompletesOutlivesItsRollback() {
        IdempotencyGuard guard = app.bean(IdempotencyGuard.class);
        CompletableFuture<String> work = new CompletableFuture<>();
        Supplier<CompletableFuture<Run<String>>> call = () -> guard.runAsync(
                IdempotencyScope.of("ann"),
                IdempotencyKey.of(key),
                PayloadFingerprint.none(),
                ResultCodec.string(),
                reservation -> work);
        var unused = call.get();

        transactions(TransactionDefinition.PROPAGATION_REQUIRED).executeWithoutResult(status -> {
            work.complete("done");
            status.setRollbackOnly();
        });

        assertThat(call.get().join().replayed()).isTrue();
    }

    @Test
    void nobodyIsGivenTheResultBeforeTheCommit() throws Exception {
        IdempotencyGuard guard = app.bean(IdempotencyGuard.class);
        Supplier<Optional<RecordState>> state =
                () -> guard.find(IdempotencyScope.of("shared", "OrderDesk.annotated"), IdempotencyKey.of(key))
                        .map(IdempotencyRecord::state);

        transactions(TransactionDefinition.PROPAGATION_REQUIRED).executeWithoutResult(status -> {
            place();
            assertThat(state.get())
                    .isEqualTo(store.equals("jdbc") ? Optional.empty() : Optional.of(RecordState.IN_PROGRESS));
        });

        assertThat(state.get()).hasValue(RecordState.COMPLETED);
    }

    @Test
    void aControllersSuccessIsNotStoredIfItsTransactionRollsBack() throws Exception {
        OrderDesk.NEXT.set(Fault.ROLLBACK_ONLY);
        assertThat(post().statusCode()).isEqualTo(201);

        assertThat(List.of(post().body())).isEqualTo(orders(key));
    }

    @Test
    void aFutureThatFailsOrOutlastsItsTransactionLeavesNoOrder() throws Exception {
        OrderDesk desk = app.bean(OrderDesk.class);
        assertThatThrownBy(desk.later(key, CompletableFuture.failedFuture(new IOException()))::join)
                .hasCauseInstanceOf(IOException.class);
        assertThatThrownBy(desk.later(key, new CompletableFuture<>())::join).hasMessageContaining("outlasts");

        String id = desk.later(key, CompletableFuture.completedFuture(null)).join();

        assertThat(desk.later(key, null)).isCompletedWithValue(id);
        assertThat(orders(key)).containsExactly(id);
    }

    @Test
    void aForgottenRequestRunsAgain() throws Exception {
        String first = post().body();

        app.bean(IdempotencyGuard.class)
                .forget(IdempotencyScope.of("ann", "OrderDesk.controller"), IdempotencyKey.of(key));

        assertThat(post().body()).isNotEqualTo(first).isEqualTo(post().body());
        assertThat(orders(key)).hasSize(2);
    }

    private String place() {
        try {
            return app.bean(OrderDesk.class).annotated(key);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private HttpResponse<String> post() throws Exception {
        return app.post("/orders/" + key, "ann", key, "");
    }

    private static TransactionTemplate transactions(int propagation) {
        TransactionTemplate template = new TransactionTemplate(app.bean(PlatformTransactionManager.class));
        template.setPropagationBehavior(propagation);
        return template;
    }

    private static List<String> orders(String name) {
        return app.bean(JdbcTemplate.class).queryForList("SELECT id FROM orders WHERE name = ?", String.class, name);
    }
}
