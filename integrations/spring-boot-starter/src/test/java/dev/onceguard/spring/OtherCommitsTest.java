package dev.onceguard.spring;

import static dev.onceguard.message.Disposition.DUPLICATE;
import static dev.onceguard.message.Disposition.HANDLED;
import static dev.onceguard.message.Disposition.INVALID;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatCode;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.zaxxer.hikari.HikariDataSource;
import dev.onceguard.CommitMarks;
import dev.onceguard.IdempotencyGuard;
import dev.onceguard.IdempotencyKey;
import dev.onceguard.IdempotencyScope;
import dev.onceguard.Outcome;
import dev.onceguard.PayloadFingerprint;
import dev.onceguard.Reservation;
import dev.onceguard.ResultCodec;
import dev.onceguard.ResultUnavailableException;
import dev.onceguard.Step;
import dev.onceguard.StoreUnavailableException;
import dev.onceguard.cache.CaffeineIdempotencyStore;
import dev.onceguard.jdbc.JdbcIdempotencyStore;
import dev.onceguard.message.MessageDeduplicator;
import dev.onceguard.store.Completion;
import dev.onceguard.store.ForwardingIdempotencyStore;
import dev.onceguard.store.Ownership;
import dev.onceguard.store.RecordId;
import dev.onceguard.testservers.Database;
import dev.onceguard.testservers.TestDatabase;
import dev.onceguard.testservers.Threads;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.Statement;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;
import java.util.function.Supplier;
import java.util.stream.Stream;
import javax.sql.DataSource;
import org.apache.commons.logging.Log;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.beans.DirectFieldAccessor;
import org.springframework.context.annotation.Bean;
import org.springframework.core.task.AsyncTaskExecutor;
import org.springframework.core.task.SimpleAsyncTaskExecutor;
import org.springframework.dao.DataAccessException;
import org.springframework.dao.DuplicateKeyException;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.jdbc.core.namedparam.NamedParameterJdbcTemplate;
import org.springframework.jdbc.core.namedparam.SqlParameterSourceUtils;
import org.springframework.jdbc.core.simple.JdbcClient;
import org.springframework.jdbc.core.simple.SimpleJdbcInsert;
import org.springframework.jdbc.datasource.DataSourceTransactionManager;
import org.springframework.jdbc.datasource.DriverManagerDataSource;
import org.springframework.jdbc.support.GeneratedKeyHolder;
import org.springframework.scheduling.annotation.Async;
import org.springframework.scheduling.concurrent.ThreadPoolTaskExecutor;
import org.springframework.transaction.PlatformTransactionManager;
import org.springframework.transaction.annotation.Propagation;
import org.springframework.transaction.annotation.Transactional;
import org.springframework.transaction.support.TransactionSynchronization;
import org.springframework.transaction.support.TransactionSynchronizationManager;
import org.springframework.transaction.support.TransactionTemplate;

/** Commits that are not those of a transaction on the thread of {@code run}: in auto-commit, in a task, in a batch, after begin. */
class OtherCommitsTest {

    private static final String INSERT = "INSERT INTO orders VALUES (gen_random_uuid(), ?)";
    private static final IdempotencyScope SCOPE = IdempotencyScope.of("ann");
    private static final int POOL = 4;

    private static TestDatabase database;
    private static App app;

    private final String key = UUID.randomUUID().toString();
    private final String insertKey = INSERT.replace("?", "'" + key + "'");
    private final Layers.Front front = app.bean(Layers.Front.class);
    private final Layers.Orders orders = app.bean(Layers.Orders.class);
    private final Layers.Provider provider = app.bean(Layers.Provider.class);
    private final JdbcTemplate jdbc = app.bean(JdbcTemplate.class);
    private final Dao dao = app.bean(Dao.class);

    /** Makes its own templates, and is behind a proxy. */
    static class Dao {
        private final JdbcTemplate template;
        private final JdbcTemplate otherDatabase = new JdbcTemplate(new DriverManagerDataSource(database.url()));
        private final JdbcClient client;
        private final SimpleJdbcInsert insert;

        Dao(HikariDataSource pool) {
            template = new JdbcTemplate(pool);
            template.setMaxRows(7);
            client = JdbcClient.create(pool);
            insert = new SimpleJdbcInsert(pool).withTableName("orders");
        }

        public JdbcTemplate template() {
            return template;
        }

        public JdbcClient client() {
            return client;
        }

        public SimpleJdbcInsert insert() {
            return insert;
        }

        public DataSource otherDatabase() {
            return otherDatabase.getDataSource();
        }

        public String elsewhere(String name) {
            return "rows " + otherDatabase.update(INSERT, name);
        }

        @Transactional
        @RecoveryPoint
        public String reserve(UUID id, Runnable atCommit) {
            TransactionSynchronizationManager.registerSynchronization(new TransactionSynchronization() {
                @Override
                public void beforeCommit(boolean readOnly) {
                    atCommit.run();
                }
            });
            return id.toString();
        }

        @Transactional(propagation = Propagation.REQUIRES_NEW)
        public String apart(String name) {
            return "rows " + template.update(INSERT, name);
        }

        @SafeToRepeat
        public int audit(String name) {
            return template.update(INSERT, name);
        }

        @SafeToRepeat
        public String repeatablyElsewhere(String name) {
            return elsewhere(name);
        }

        @Transactional(propagation = Propagation.NOT_SUPPORTED)
        public int outside(String name) {
            return template.update(INSERT, name);
        }

        @Async("pool")
        public void unawaited(String name, CompletableFuture<Integer> done) {
            done.completeAsync(() -> template.update(INSERT, name), Runnable::run);
        }
    }

    record Holder(JdbcClient client) {}

    static class Beans {
        static final AtomicInteger DECORATED = new AtomicInteger();

        @Bean
        Holder holder(DataSource pool) {
            return new Holder(JdbcClient.create(pool));
        }

        @Bean
        ThreadPoolTaskExecutor pool() {
            ThreadPoolTaskExecutor pool = new ThreadPoolTaskExecutor();
            pool.setTaskDecorator(task -> {
                DECORATED.incrementAndGet();
                return task;
            });
            return pool;
        }

        @Bean
        SimpleAsyncTaskExecutor threads() {
            return new SimpleAsyncTaskExecutor();
        }
    }

    @BeforeAll
    static void start() {
        database = Database.POSTGRES.create();
        database.execute(OrderDesk.TABLE);
        app = new App(
                false,
                Stream.concat(Layers.BEANS.stream(), Stream.of(Dao.class, Beans.class))
                        .toList(),
                "spring.datasource.url=" + database.url(),
                "spring.datasource.hikari.maximum-pool-size=" + POOL,
                "spring.datasource.hikari.connection-timeout=5000",
                "logging.level.org.springframework.jdbc.core=error",
                "onceguard.jdbc.initialize-schema=always");
    }

    @AfterAll
    static void stop() {
        app.close();
        database.close();
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "update",
                "plain update",
                "generated keys",
                "execute",
                "batch",
                "plain batch",
                "batch in parts",
                "named batch",
                "callback",
                "returning",
                "plain returning",
                "stream",
                "plain stream",
                "statement",
                "connection",
                "call",
                "named",
                "client",
                "own template",
                "own client",
                "own insert",
                "record",
                "not supported"
            })
    @SuppressWarnings("deprecation") // Spring 7 deprecates the batch in parts, which applications still call.
    void aWriteInAutoCommitIsNotRepeated(String form) {
        String returning = "WITH new AS (" + INSERT + " RETURNING id) SELECT id FROM new";
        Callable<?> write = () -> switch (form) {
            case "update" -> jdbc.update(INSERT, key);
            case "plain update" -> jdbc.update(insertKey);
            case "generated keys" ->
                app.bean(JdbcClient.class).sql(INSERT).param(key).update(new GeneratedKeyHolder());
            case "execute" -> {
                jdbc.execute("SELECT 1; " + insertKey);
                yield 0;
            }
            case "batch" -> jdbc.batchUpdate(INSERT, List.<Object[]>of(new Object[] {key}));
            case "plain batch" -> jdbc.batchUpdate(insertKey, "DELETE FROM orders WHERE FALSE");
            case "batch in parts" ->
                jdbc.batchUpdate(INSERT, List.of(key), 1, (statement, name) -> statement.setString(1, name));
            case "named batch" ->
                app.bean(NamedParameterJdbcTemplate.class)
                        .batchUpdate(
                                INSERT.replace("?", ":name"), SqlParameterSourceUtils.createBatch(Map.of("name", key)));
            case "callback" -> jdbc.execute(insertKey, (PreparedStatement statement) -> statement.execute());
            case "record" ->
                app.bean(Holder.class).client().sql(INSERT).param(key).update();
            case "returning" -> jdbc.queryForObject(returning, String.class, key);
            case "plain returning" -> jdbc.queryForList(insertKey + " RETURNING id");
            case "stream" -> drain(jdbc.queryForStream(returning, (row, i) -> i, key));
            case "plain stream" -> drain(jdbc.queryForStream(insertKey + " RETURNING id", (row, i) -> i));
            case "statement" -> jdbc.execute((Statement statement) -> statement.execute(insertKey));
            case "connection" ->
                jdbc.execute((Connection own) -> own.createStatement().execute(insertKey));
            case "call" -> jdbc.call(connection -> connection.prepareCall(insertKey), List.of());
            case "named" ->
                app.bean(NamedParameterJdbcTemplate.class).update(INSERT.replace("?", ":name"), Map.of("name", key));
            case "client" -> app.bean(JdbcClient.class).sql(INSERT).param(key).update();
            case "own template" -> dao.template().update(INSERT, key);
            case "own client" -> dao.client().sql(INSERT).param(key).update();
            case "own insert" -> dao.insert().execute(Map.of("id", key, "name", key));
            default -> dao.outside(key);
        };
        failAfter(write);

        assertThatThrownBy(() -> call(write))
                .isInstanceOf(ResultUnavailableException.class)
                .hasMessageContainingAll("no @Transactional", "Front.call", "@RecoveryPoint", "@SafeToRepeat");
        assertThat(rows()).isOne();
    }

    @Test
    void aRequestThatFailsAfterSuchAWriteGets410() throws Exception {
        front.serve(() -> {
            orders.write(key);
            throw new IllegalStateException("broken");
        });

        assertThat(app.post("/layers", "ann", key, "").statusCode()).isEqualTo(500);
        assertThat(app.post("/layers", "ann", key, "").statusCode()).isEqualTo(410);
        assertThat(rows()).isOne();
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "SELECT 1",
                "/* update */ (select 'insert; x' AS \"delete\") -- merge\n;",
                "WITH known AS (SELECT id AS last_update FROM orders) SELECT * FROM known",
                "SELECT id FROM orders FOR NO KEY UPDATE"
            })
    void aReadLeavesTheKeyFree(String sql) throws Exception {
        failAfter(() -> List.of(
                jdbc.queryForList(sql), jdbc.query(connection -> connection.prepareStatement(sql), (row, i) -> i)));

        assertThat(call(() -> "again")).isEqualTo("again");
    }

    @Test
    void soDoesAWriteThatIsRefusedFindsNoRowOrRollsBack() throws Exception {
        String id = orders.write(key);
        failAfter(() -> {
            assertThatThrownBy(() -> jdbc.update("INSERT INTO orders VALUES (?, 'twice')", id))
                    .isInstanceOf(DuplicateKeyException.class);
            assertThatThrownBy(() -> jdbc.queryForList("INSERT INTO orders VALUES (?, 'twice') RETURNING id", id))
                    .isInstanceOf(DuplicateKeyException.class);
            assertThatThrownBy(() -> orders.inTransaction(() -> orders.write(key) + 1 / (int) (rows() - 1)))
                    .isInstanceOf(ArithmeticException.class);
            return jdbc.update("UPDATE orders SET name = 'paid' WHERE id = 'unknown'");
        });

        assertThat(call(() -> "again")).isEqualTo("again");
    }

    @ParameterizedTest
    @ValueSource(strings = {"a later refusal", "a mapper", "a script", "rows", "no rows", "a lost connection"})
    void aFailureThatMayFollowAWriteDoesNot(String cause) {
        Callable<?> work = () -> switch (cause) {
            case "a later refusal" -> jdbc.update("INSERT INTO orders VALUES (?, 'twice')", orders.write(key));
            case "a mapper" -> jdbc.query(insertKey + " RETURNING id", (row, i) -> row.getString("unknown"));
            case "rows" -> jdbc.update(insertKey + " RETURNING id");
            case "no rows" -> jdbc.queryForList(insertKey);
            case "a script" -> jdbc.update(insertKey + "; COMMIT; UPDATE unknown SET n = 1");
            default -> jdbc.update("INSERT INTO orders VALUES (pg_terminate_backend(pg_backend_pid()), ?)", key);
        };

        assertThatThrownBy(() -> call(work)).isInstanceOf(DataAccessException.class);
        assertThatThrownBy(() -> call(work)).isInstanceOf(ResultUnavailableException.class);
    }

    @Test
    void aMarkStaysForAnotherWriteWhenItsOwnStatementFindsNoRow() {
        failAfter(() -> jdbc.update(
                "UPDATE orders SET name = 'paid' WHERE id = ?",
                // A second write, between the first one's mark and its end.
                statement -> statement.setString(1, "not " + orders.write(key))));

        assertThatThrownBy(() -> call(() -> "again")).isInstanceOf(ResultUnavailableException.class);
    }

    @Test
    void aRetrySkipsARecoveryPointsWriteAndRepeatsWhatIsSafeTo() throws Exception {
        Callable<?> work = () -> provider.charge(() -> orders.write(key)) + dao.audit(key);
        failAfter(work);
        call(work);

        assertThat(rows()).isEqualTo(3);
    }

    @Test
    void aRecoveryPointThatFailsAfterItsWriteDoesNotRunAgain() {
        Callable<?> work = () -> provider.charge(() -> broken(orders.write(key)));
        assertThatThrownBy(() -> call(work)).hasMessage("broken");

        assertThatThrownBy(() -> call(work)).isInstanceOf(ResultUnavailableException.class);
        assertThat(rows()).isOne();
    }

    @Test
    void moreCallsThanThePoolHasConnectionsWriteAtOnce() throws Exception {
        CountDownLatch all = new CountDownLatch(3 * POOL);

        Threads.race(
                3 * POOL,
                i -> front.call(key + i, () -> {
                    all.countDown();
                    assertThat(all.await(20, TimeUnit.SECONDS)).isTrue();
                    return orders.write(key);
                }));

        assertThat(rows()).isEqualTo(3 * POOL);
    }

    @Test
    void aWriteThatSuspendsTransactionsHoldsNoConnectionWhileItIsMarked() {
        List<Boolean> held = new ArrayList<>();
        IdempotencyGuard guard = IdempotencyGuard.of(new ForwardingIdempotencyStore(CaffeineIdempotencyStore.create()) {
            @Override
            public boolean renew(Ownership owner, byte[] steps) {
                held.add(TransactionSynchronizationManager.hasResource(jdbc.getDataSource()));
                return super.renew(owner, steps);
            }
        });

        guard.runVoid(SCOPE, IdempotencyKey.of(key), PayloadFingerprint.none(), reservation -> dao.outside(key));

        assertThat(held).containsExactly(false);
    }

    @Test
    void transactionalCallsThatFillThePoolWriteToAnotherDatabase() throws Exception {
        CountDownLatch all = new CountDownLatch(POOL);

        Threads.race(
                POOL,
                i -> front.transactionalCall(key + i, () -> {
                    all.countDown();
                    assertThat(all.await(20, TimeUnit.SECONDS)).isTrue();
                    return dao.elsewhere(key);
                }));

        assertThat(rows()).isEqualTo(POOL);
    }

    @Test
    void aWriteToAnotherDatabaseIsMarkedThoughTheTransactionAroundItRollsBack() {
        Callable<?> work = () -> orders.inTransaction(() -> broken(dao.elsewhere(key)));
        assertThatThrownBy(() -> call(work)).hasMessage("broken");

        assertThatThrownBy(() -> call(work)).isInstanceOf(ResultUnavailableException.class);
    }

    @Test
    void soIsOneInsideTheGuardedMethodsOwnTransaction() {
        Callable<String> work = () -> broken(dao.elsewhere(key));
        assertThatThrownBy(() -> front.transactionalCall(key, work)).hasMessage("broken");

        assertThatThrownBy(() -> front.transactionalCall(key, work)).isInstanceOf(ResultUnavailableException.class);
        assertThat(rows()).isOne();
    }

    @Test
    void thePoolAndATemplatesSettingsStayAsTheyWere() {
        DataSource pool = app.bean(DataSource.class);

        assertThat(pool).isExactlyInstanceOf(HikariDataSource.class).isSameAs(jdbc.getDataSource());
        assertThat(dao.template().getDataSource()).isSameAs(pool);
        assertThat(dao.template().getMaxRows()).isEqualTo(7);
        assertThat((Log) new DirectFieldAccessor(jdbc).getPropertyValue("logger"))
                .matches(Log::isErrorEnabled);
    }

    @Test
    void askingWhetherAStepWroteDoesNotBeginItsTransactionsSnapshot() {
        TransactionTemplate snapshot = new TransactionTemplate(app.bean(PlatformTransactionManager.class));
        snapshot.setIsolationLevel(Connection.TRANSACTION_REPEATABLE_READ);

        app.bean(IdempotencyGuard.class)
                .runVoid(
                        SCOPE,
                        IdempotencyKey.of(key),
                        PayloadFingerprint.none(),
                        reservation -> snapshot.executeWithoutResult(status -> {
                            reservation.step("charge", ResultCodec.string(), unused -> "charged");
                            database.execute(insertKey);
                            assertThat(jdbc.queryForList("SELECT id FROM orders WHERE name = ?", key))
                                    .hasSize(1);
                        }));
    }

    @Test
    void aStoreOfTheApplicationsOwnMayUseItsTemplate() {
        IdempotencyGuard guard = IdempotencyGuard.of(new ForwardingIdempotencyStore(CaffeineIdempotencyStore.create()) {
            @Override
            public boolean renew(Ownership owner, byte[] steps) {
                jdbc.update(INSERT, key);
                return super.renew(owner, steps);
            }
        });
        Callable<?> work = () -> guard.runVoid(
                SCOPE,
                IdempotencyKey.of(key),
                PayloadFingerprint.none(),
                reservation -> broken(reservation.step("step", ResultCodec.string(), unused -> "")));

        assertThatThrownBy(work::call).hasMessage("broken");
        assertThatThrownBy(work::call).hasMessage("broken");
        assertThat(rows()).isOne();
    }

    @ParameterizedTest
    @ValueSource(strings = {"pool", "threads"})
    void aTaskOfSpringsExecutorDoesNotCommitTwice(String name) {
        AsyncTaskExecutor executor = app.context.getBean(name, AsyncTaskExecutor.class);
        Callable<?> transaction = () ->
                CompletableFuture.supplyAsync(() -> orders.place(key), executor).get();
        Callable<?> autoCommit = () -> executor.submit(() -> orders.write(key)).get();
        failAfter(() -> List.of(transaction.call(), autoCommit.call()));

        assertThatThrownBy(() -> call(transaction)).hasCauseInstanceOf(ResultUnavailableException.class);
        assertThatThrownBy(() -> call(() -> List.of(executor.submit(() -> "first"), autoCommit.call())))
                .hasCauseInstanceOf(ResultUnavailableException.class);
        assertThat(rows()).isEqualTo(2);
    }

    @Test
    void theTaskOfARecoveryPointIsNotTakenForThatOfOneWhichTheRetrySkips() throws Exception {
        AsyncTaskExecutor executor = app.context.getBean("pool", AsyncTaskExecutor.class);
        Callable<String> task = () -> executor.submit(() -> orders.place(key)).get();
        int decorated = Beans.DECORATED.get();
        failAfter(() -> provider.charge(task));
        call(() -> provider.charge(task) + task.call());

        assertThat(rows()).isEqualTo(2);
        assertThat(Beans.DECORATED).hasValue(decorated + 2);
    }

    @Test
    void aTaskHasNoReservationSinceItMayRunAnotherCallersCode() throws Exception {
        AsyncTaskExecutor executor = app.context.getBean("pool", AsyncTaskExecutor.class);

        assertThat(call(() -> executor.submit(CurrentReservation::get).get())).isEqualTo("Optional.empty");
    }

    @Test
    void aRecoveryPointBetweenTwoUsesOfAStepsNameDoesNotHideThem() {
        Callable<String> pay = () -> CurrentReservation.get().orElseThrow().step("pay", ResultCodec.string(), id -> id);

        assertThatThrownBy(() -> call(() -> pay.call() + provider.charge(() -> "fee") + pay.call()))
                .hasMessageContaining("its own name");
    }

    @Test
    void aRecoveryPointIsRefusedWhereARetryWouldRepeatIt() throws Exception {
        AsyncTaskExecutor executor = app.context.getBean("pool", AsyncTaskExecutor.class);
        AtomicInteger charges = new AtomicInteger();
        Callable<String> charge = () -> provider.charge(() -> "charge " + charges.incrementAndGet());
        Callable<String> inTask = () -> executor.submit(charge).get();

        assertThatThrownBy(() -> call(inTask)).hasMessageContaining("a retry would repeat it");
        assertThatThrownBy(() -> deduplicator(app.bean(IdempotencyGuard.class))
                        .handleAll(List.of("a", "b"), fresh -> charge.call()))
                .hasMessageContaining("a retry would repeat it");
        assertThat(charges).hasValue(0);

        failAfter(() -> provider.charge(inTask));
        assertThat(call(() -> provider.charge(inTask))).isEqualTo("charge 1");
    }

    @Test
    void workThatNobodyCanWaitForIsNoPartOfTheCall() throws Exception {
        Callable<?> work = () -> {
            CompletableFuture<Integer> first = new CompletableFuture<>();
            CompletableFuture<Integer> second = new CompletableFuture<>();
            dao.unawaited(key, first);
            app.context
                    .getBean("pool", AsyncTaskExecutor.class)
                    .execute(() -> second.completeAsync(() -> jdbc.update(INSERT, key), Runnable::run));
            return await(first) + await(second);
        };
        failAfter(work);
        call(work);

        assertThat(rows()).isEqualTo(4);
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void aBatchThatFailsAfterACommitIsNotHandledAgain(boolean inTransaction) {
        MessageDeduplicator<String> once = deduplicator(app.bean(IdempotencyGuard.class));
        assertThatThrownBy(() -> once.handleAll(
                        List.of("a", "b"), fresh -> broken(inTransaction ? orders.place(key) : orders.write(key))))
                .hasMessage("broken");

        assertThat(once.handleAll(List.of("b", "c", "a"), fresh -> orders.place(key)))
                .containsExactly(INVALID, HANDLED, INVALID);
        assertThat(once.handleAll(List.of("c"), fresh -> orders.place(key))).containsExactly(DUPLICATE);
    }

    @Test
    void aJoinedBatchMarksItsWriteToAnotherDatabaseForEachMessage() {
        MessageDeduplicator<String> once = deduplicator(app.bean(IdempotencyGuard.class));
        TransactionTemplate own = new TransactionTemplate(app.bean(PlatformTransactionManager.class));

        assertThatThrownBy(() ->
                        own.execute(status -> once.handleAll(List.of("a", "b"), fresh -> broken(dao.elsewhere(key)))))
                .hasMessage("broken");

        assertThatThrownBy(() -> own.execute(status -> once.handleAll(List.of("c", "b"), fresh -> dao.elsewhere(key))))
                .isInstanceOf(ResultUnavailableException.class);
        assertThat(rows()).isOne();
        own.executeWithoutResult(status -> assertThat(once.handleAll(List.of("c"), fresh -> dao.elsewhere(key)))
                .containsExactly(HANDLED));
    }

    @Test
    void aJoinedBatchWhoseMarksGetNoReplyLeavesItsMessagesFree() {
        AtomicBoolean answers = new AtomicBoolean();
        MessageDeduplicator<String> once = deduplicator(IdempotencyGuard.of(
                new ForwardingIdempotencyStore(JdbcIdempotencyStore.create(app.bean(DataSource.class))) {
                    @Override
                    public List<Boolean> completeAll(List<Completion> completions) {
                        List<Boolean> completed = super.completeAll(completions);
                        if (!answers.getAndSet(true)) {
                            throw new IllegalStateException("The reply was lost");
                        }
                        return completed;
                    }
                }));
        TransactionTemplate own = new TransactionTemplate(app.bean(PlatformTransactionManager.class));
        Runnable batch = () -> own.execute(status -> once.handleAll(List.of("a", "b"), fresh -> dao.elsewhere(key)));

        assertThatThrownBy(batch::run).isInstanceOf(StoreUnavailableException.class);
        batch.run();

        assertThat(rows()).isOne();
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void aWriteAtARecoveryPointsFailedCommitIsNotRepeatedThoughItsArgumentsDiffer(boolean inTransaction) {
        Supplier<String> debit = () -> inTransaction ? dao.apart(key) : dao.elsewhere(key);
        Callable<?> work = () -> dao.reserve(UUID.randomUUID(), () -> broken(debit.get()));

        assertThatThrownBy(() -> call(work)).hasMessage("broken");

        assertThatThrownBy(() -> call(work)).isInstanceOf(ResultUnavailableException.class);
        assertThat(rows()).isOne();
    }

    @Test
    void aWriteBesideATransactionIsNotRepeatedThoughThatEndsWithAnotherStep() {
        TransactionTemplate own = new TransactionTemplate(app.bean(PlatformTransactionManager.class));
        Consumer<String> debit = step -> app.bean(IdempotencyGuard.class)
                .runVoid(
                        SCOPE,
                        IdempotencyKey.of(key),
                        PayloadFingerprint.none(),
                        reservation -> own.execute(status -> {
                            var joined =
                                    CommitMarks.of(reservation).joinedStore().orElseThrow();
                            reservation.stepIn(joined, step, ResultCodec.string(), unused -> "done");
                            return broken(dao.elsewhere(key));
                        }));

        assertThatThrownBy(() -> debit.accept("item 7")).hasMessage("broken");

        assertThatThrownBy(() -> debit.accept("item 8")).isInstanceOf(ResultUnavailableException.class);
        assertThat(rows()).isOne();
    }

    @ParameterizedTest
    @CsvSource({"true, true", "true, false", "false, true", "false, false"})
    void norThoughTheRetrySkipsTheStep(boolean inTransaction, boolean insideStep) {
        TransactionTemplate own = new TransactionTemplate(app.bean(PlatformTransactionManager.class));
        Supplier<String> debit = () -> inTransaction ? dao.apart(key) : dao.elsewhere(key);
        Consumer<Boolean> attempt = hasStep -> app.bean(IdempotencyGuard.class)
                .runVoid(
                        SCOPE,
                        IdempotencyKey.of(key),
                        PayloadFingerprint.none(),
                        reservation -> own.execute(status -> {
                            var joined =
                                    CommitMarks.of(reservation).joinedStore().orElseThrow();
                            if (hasStep) {
                                reservation.stepIn(joined, "order", ResultCodec.string(), unused -> "done");
                            }
                            if (!insideStep) {
                                return broken(debit.get());
                            }
                            Step<String, RuntimeException> step = unused -> broken(debit.get());
                            return hasStep
                                    ? reservation.stepIn(joined, "debit", ResultCodec.string(), step)
                                    : reservation.step("debit", ResultCodec.string(), step);
                        }));

        assertThatThrownBy(() -> attempt.accept(true)).hasMessage("broken");

        assertThatThrownBy(() -> attempt.accept(false)).isInstanceOf(ResultUnavailableException.class);
        assertThat(rows()).isOne();
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void aWriteBesideAJoinedCallIsNotRepeatedByARetryOutsideAnyTransaction(boolean inTransaction) throws Exception {
        Callable<?> debit = () -> inTransaction ? dao.apart(key) : dao.elsewhere(key);
        assertThatThrownBy(() -> orders.inTransaction(() -> call(() -> broken(debit.call()))))
                .hasMessage("broken");

        assertThatThrownBy(() -> call(debit)).isInstanceOf(ResultUnavailableException.class);
        assertThat(rows()).isOne();
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void aWriteInACallbackAfterAnEmptyTransactionIsNotRepeated(boolean afterCompletion) {
        Callable<?> work = () -> orders.inTransaction(() -> {
            TransactionSynchronizationManager.registerSynchronization(new TransactionSynchronization() {
                @Override
                public void afterCommit() {
                    if (!afterCompletion) {
                        orders.write(key);
                    }
                }

                @Override
                public void afterCompletion(int status) {
                    if (afterCompletion) {
                        orders.write(key);
                    }
                }
            });
            return "done";
        });
        failAfter(work);

        assertThatThrownBy(() -> call(work)).isInstanceOf(ResultUnavailableException.class);
        assertThat(rows()).isOne();
    }

    @Test
    void aWriteInACallersTransactionOnAnotherDatabaseIsRefusedUnderTheMethodsOwn() throws Exception {
        TransactionTemplate callers = new TransactionTemplate(new DataSourceTransactionManager(dao.otherDatabase()));

        callers.executeWithoutResult(status -> assertThatThrownBy(
                        () -> front.transactionalCall(key, () -> dao.elsewhere(key)))
                .hasMessageContainingAll("did not run", "outside that transaction"));
        assertThat(rows()).isZero();

        callers.executeWithoutResult(status -> assertThatCode(
                        () -> front.transactionalCall(key, () -> orders.write(key)))
                .doesNotThrowAnyException());
        assertThat(rows()).isOne();
    }

    @Test
    void soIsOneThatIsSafeToRepeatSinceItCouldStillBeLost() {
        TransactionTemplate callers = new TransactionTemplate(new DataSourceTransactionManager(dao.otherDatabase()));
        Callable<String> write = () -> dao.repeatablyElsewhere(key);

        callers.executeWithoutResult(status -> assertThatThrownBy(() -> front.transactionalCall(key, write))
                .hasMessageContaining("outside that transaction"));

        assertThat(rows()).isZero();
    }

    @Test
    void aBatchIsMarkedInTheOrderInWhichClaimsLockItsRecords() {
        List<RecordId> marked = new ArrayList<>();
        IdempotencyGuard guard = IdempotencyGuard.of(new ForwardingIdempotencyStore(CaffeineIdempotencyStore.create()) {
            @Override
            public boolean renew(Ownership owner, byte[] steps) {
                marked.add(owner.id());
                return super.renew(owner, steps);
            }
        });

        var unused = deduplicator(guard).handleAll(List.of("abcdefghijkl".split("")), fresh -> orders.place(key));

        assertThat(marked).hasSize(12).isSorted();
    }

    @Test
    void aBatchWhoseMessagesHaveKeysOfTheirOwnGoesOnAfterAFailure() throws Exception {
        MessageDeduplicator<String> once = deduplicator(app.bean(IdempotencyGuard.class));

        assertThat(once.handleAll(
                        List.of("a", "poison", "b", "c"),
                        fresh -> {
                            for (String message : fresh) {
                                front.transactionalCall(
                                        key + message, () -> message.equals("poison") ? broken("") : orders.write(key));
                            }
                        },
                        (message, failure) -> true))
                .containsExactly(HANDLED, INVALID, HANDLED, HANDLED);
        assertThat(rows()).isEqualTo(3);
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void aTransactionThatCompletesAReservationDoesNotCommitTwiceThoughTheResultIsLost(boolean asBatch)
            throws Exception {
        IdempotencyGuard guard = IdempotencyGuard.builder(
                        new ForwardingIdempotencyStore(CaffeineIdempotencyStore.create()) {
                            @Override
                            public boolean complete(Ownership owner, byte[] result) {
                                throw new IllegalStateException("The process has died");
                            }

                            @Override
                            public List<Boolean> completeAll(List<Completion> completions) {
                                throw new IllegalStateException("The process has died");
                            }
                        })
                .lease(Duration.ofMillis(100))
                .maxRunTime(Duration.ZERO)
                .waitForResult(Duration.ofSeconds(20))
                .build();
        Callable<Outcome> begin = () -> guard.begin(SCOPE, IdempotencyKey.of(key), PayloadFingerprint.none());
        Reservation reservation = ((Outcome.Started) begin.call()).reservation();

        orders.inTransaction(() -> String.valueOf(
                asBatch
                        ? guard.completeAll(Map.of(reservation, orders.write(key)), ResultCodec.string())
                        : guard.complete(reservation, ResultCodec.string(), orders.write(key))));

        assertThatThrownBy(begin::call).isInstanceOf(ResultUnavailableException.class);
    }

    private MessageDeduplicator<String> deduplicator(IdempotencyGuard guard) {
        return MessageDeduplicator.<String>builder(guard, key).id(id -> id).build();
    }

    private String call(Callable<?> work) throws Exception {
        return front.call(key, () -> String.valueOf(work.call()));
    }

    private void failAfter(Callable<?> work) {
        assertThatThrownBy(() -> call(() -> broken(work.call()))).hasMessage("broken");
    }

    private static String broken(Object unused) {
        throw new IllegalStateException("broken");
    }

    private static long drain(Stream<?> rows) {
        try (rows) {
            return rows.toList().size();
        }
    }

    private static int await(Future<Integer> rows) throws Exception {
        return rows.get(20, TimeUnit.SECONDS);
    }

    private long rows() {
        return database.queryLong("SELECT COUNT(*) FROM orders WHERE name = '" + key + "'");
    }
}
