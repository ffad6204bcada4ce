package dev.onceguard.spring;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.onceguard.IdempotencyGuard;
import dev.onceguard.IdempotencyKey;
import dev.onceguard.IdempotencyScope;
import dev.onceguard.Operation;
import dev.onceguard.PayloadFingerprint;
import dev.onceguard.Reservation;
import dev.onceguard.ResultCodec;
import dev.onceguard.ResultUnavailableException;
import dev.onceguard.jdbc.JdbcIdempotencyStore;
import dev.onceguard.store.IdempotencyStore;
import dev.onceguard.store.RecordId;
import dev.onceguard.store.StoredRecord;
import dev.onceguard.testservers.Database;
import dev.onceguard.testservers.TestDatabase;
import java.lang.reflect.Proxy;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.UUID;
import java.util.concurrent.Callable;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Supplier;
import javax.sql.DataSource;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.jdbi.v3.core.Handle;
import org.jdbi.v3.core.HandleCallback;
import org.jdbi.v3.core.Jdbi;
import org.jdbi.v3.core.statement.SqlLogger;
import org.jdbi.v3.core.statement.StatementContext;
import org.jdbi.v3.core.statement.UnableToExecuteStatementException;
import org.jdbi.v3.core.transaction.DelegatingTransactionHandler;
import org.jdbi.v3.core.transaction.LocalTransactionHandler;
import org.jdbi.v3.core.transaction.SerializableTransactionRunner;
import org.jdbi.v3.core.transaction.TransactionException;
import org.jdbi.v3.core.transaction.TransactionHandler;
import org.jdbi.v3.core.transaction.TransactionIsolationLevel;
import org.jdbi.v3.sqlobject.SqlObjectPlugin;
import org.jdbi.v3.sqlobject.statement.SqlUpdate;
import org.jdbi.v3.sqlobject.transaction.Transaction;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.AfterParameterizedClassInvocation;
import org.junit.jupiter.params.BeforeParameterizedClassInvocation;
import org.junit.jupiter.params.Parameter;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.beans.factory.FactoryBean;
import org.springframework.beans.factory.config.AbstractFactoryBean;
import org.springframework.boot.autoconfigure.AutoConfigurations;
import org.springframework.boot.autoconfigure.ImportAutoConfiguration;
import org.springframework.boot.test.context.runner.ApplicationContextRunner;
import org.springframework.boot.test.util.TestPropertyValues;
import org.springframework.context.annotation.AnnotationConfigApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.jdbc.datasource.DataSourceTransactionManager;
import org.springframework.jdbc.datasource.DataSourceUtils;
import org.springframework.jdbc.datasource.DelegatingDataSource;
import org.springframework.jdbc.datasource.TransactionAwareDataSourceProxy;
import org.springframework.scheduling.concurrent.ThreadPoolTaskExecutor;
import org.springframework.transaction.TransactionDefinition;
import org.springframework.transaction.support.TransactionSynchronization;
import org.springframework.transaction.support.TransactionSynchronizationManager;
import org.springframework.transaction.support.TransactionTemplate;

/** Writes through a Jdbi bean, with no transaction of Spring's. */
@ParameterizedClass
@EnumSource(names = {"POSTGRES", "MYSQL_8_4", "SQLITE"})
class JdbiTest {

    private static final String INSERT = "INSERT INTO orders VALUES (?, 'new')";
    private static final String PAY = "UPDATE orders SET name = 'paid' WHERE id = ?";

    private static TestDatabase database;
    private static AnnotationConfigApplicationContext context;

    @Parameter
    Database product;

    private final String key = UUID.randomUUID().toString();
    private final Jdbi jdbi = context.getBean(Jdbi.class);
    private final Orders orders = context.getBean(Orders.class);

    public interface Orders {
        @SqlUpdate(INSERT)
        int insert(String id);

        @Transaction
        default int insertInTransaction(String id) {
            return insert(id);
        }
    }

    static class Front {
        @Idempotent(key = "#key", scope = "'shared'", fingerprint = "null")
        public String call(String key, Callable<String> work) throws Exception {
            return work.call();
        }
    }

    @ImportAutoConfiguration(OnceguardAutoConfiguration.class)
    static class Beans {
        /** As Jdbi's own Spring module makes it. */
        @Bean
        FactoryBean<Jdbi> jdbi(DataSource pool) {
            return new AbstractFactoryBean<>() {
                @Override
                public Class<?> getObjectType() {
                    return Jdbi.class;
                }

                @Override
                protected Jdbi createInstance() {
                    return Jdbi.create(new TransactionAwareDataSourceProxy(pool))
                            .installPlugin(new SqlObjectPlugin());
                }
            };
        }

        /** It sets the handler once the starter has seen the bean. */
        @Bean
        Orders orders(Jdbi jdbi) {
            return jdbi.setTransactionHandler(new SerializableTransactionRunner())
                    .onDemand(Orders.class);
        }

        @Bean
        DataSourceTransactionManager transactions(DataSource pool) {
            return new DataSourceTransactionManager(pool);
        }
    }

    @BeforeParameterizedClassInvocation
    static void start(Database product) {
        database = product.create();
        database.execute(OrderDesk.TABLE);
        context = new AnnotationConfigApplicationContext();
        TestPropertyValues.of("onceguard.jdbc.initialize-schema=always").applyTo(context);
        context.registerBean(DataSource.class, () -> database.pool());
        context.register(Beans.class, Front.class);
        context.refresh();
    }

    @AfterParameterizedClassInvocation
    static void stop() {
        context.close();
        database.close();
    }

    @ParameterizedTest
    @ValueSource(strings = {"insert", "update", "SQL object", "batch", "prepared batch", "script"})
    void aWriteInAutoCommitIsNotRepeated(String form) {
        orders.insert(key);

        assertNotRepeated(
                "a Jdbi statement",
                () -> jdbi.withHandle(handle -> switch (form) {
                    case "insert" -> handle.execute(INSERT, key + "-2");
                    case "update" -> handle.execute(PAY, key);
                    case "SQL object" -> orders.insert(key + "-2");
                    case "batch" ->
                        handle.createBatch()
                                .add(PAY.replace("?", "'" + key + "'"))
                                .execute();
                    case "prepared batch" ->
                        handle.prepareBatch(PAY).add(key).add("unknown").execute();
                    default ->
                        handle.createScript(PAY.replace("?", "'" + key + "'")).execute();
                }));
    }

    @ParameterizedTest
    @ValueSource(strings = {"callback", "SQL object", "by hand", "plain JDBC"})
    void norIsATransactionOfJdbisOwn(String form) {
        assertNotRepeated("a Jdbi transaction", () -> switch (form) {
            case "callback" -> jdbi.inTransaction(handle -> handle.execute(INSERT, key));
            case "SQL object" -> orders.insertInTransaction(key);
            case "by hand" -> {
                try (Handle handle = jdbi.open()) {
                    handle.begin().execute(INSERT, key);
                    yield handle.commit();
                }
            }
            default ->
                jdbi.inTransaction(handle -> {
                    try (var statement = handle.getConnection().prepareStatement(INSERT)) {
                        statement.setString(1, key);
                        return statement.executeUpdate();
                    }
                });
        });

        assertThat(orders()).isOne();
    }

    @Test
    void whatOnlyReadsFindsNothingOrRollsBackLeavesTheKeyFree() throws Exception {
        orders.insert(key);

        failAfter(() -> {
            assertThat(jdbi.withHandle(this::name)).isEqualTo("new");
            assertThat(jdbi.inTransaction(this::name)).isEqualTo("new");
            assertThat(jdbi.<Integer, RuntimeException>withHandle(handle -> handle.execute(PAY, "unknown")))
                    .isZero();
            assertThatThrownBy(() -> jdbi.useTransaction(handle -> broken(handle.execute(PAY, key))))
                    .hasMessage("broken");
            return new TransactionTemplate(context.getBean(DataSourceTransactionManager.class))
                    .execute(status -> broken(jdbi.inTransaction(handle -> handle.execute(PAY, key))));
        });

        assertThat(call(() -> jdbi.withHandle(this::name))).isEqualTo("new");
    }

    @Test
    void soDoesABrokenConstraintExceptOnSqliteWhereEarlierRowsMayStay() throws Exception {
        orders.insert(key);

        assertThatThrownBy(() -> call(() -> orders.insert(key))).isInstanceOf(UnableToExecuteStatementException.class);

        if (product == Database.SQLITE) {
            assertThatThrownBy(() -> call(() -> "again")).isInstanceOf(ResultUnavailableException.class);
        } else {
            assertThat(call(() -> "again")).isEqualTo("again");
        }
    }

    @Test
    void soDoesACommitThatTheServerRefuses() throws Exception {
        assumeTrue(product == Database.POSTGRES, "Only PostgreSQL can defer a unique constraint");
        database.execute("CREATE TABLE seats (id INT UNIQUE DEFERRABLE INITIALLY DEFERRED)");

        assertThatThrownBy(() ->
                        call(() -> jdbi.inTransaction(handle -> handle.execute("INSERT INTO seats VALUES (1), (1)"))))
                .isInstanceOf(TransactionException.class);

        assertThat(call(() -> "again")).isEqualTo("again");
    }

    @Test
    void aRetryGoesOnAfterATransactionThatStoredAStepOrLostItsResult() {
        long records = database.queryLong("SELECT COUNT(*) FROM onceguard_records");
        AtomicInteger attempts = new AtomicInteger();
        Operation<String, RuntimeException> place = reservation -> {
            int attempt = attempts.incrementAndGet();
            jdbi.useTransaction(handle -> reservation.stepIn(
                    joining(handle), "order", ResultCodec.string(), unused -> "" + handle.execute(INSERT, key)));
            if (attempt == 1) {
                return broken(null);
            }
            return jdbi.inTransaction(handle -> {
                handle.execute(PAY, key);
                reservation.completeIn(joining(handle), ResultCodec.string(), "paid");
                return attempt == 2 ? broken(null) : "paid";
            });
        };

        assertThatThrownBy(() -> run(place)).hasMessage("broken");
        assertThatThrownBy(() -> run(place)).hasMessage("broken");
        assertThat(run(place)).isEqualTo("paid").isEqualTo(run(place));

        assertThat(attempts).hasValue(3);
        assertThat(jdbi.withHandle(this::name)).isEqualTo("paid");
        assertThat(database.queryLong("SELECT COUNT(*) FROM onceguard_records"))
                .as("a mark beside the record would outlive a crash before the commit")
                .isEqualTo(records + 1);
    }

    @ParameterizedTest
    @ValueSource(strings = {"on another connection", "rolled back to a savepoint", "failed"})
    void aStepThatIsNotInTheCommitDoesNotStandForIt(String form) {
        assumeTrue(product != Database.SQLITE || !form.contains("another"), "SQLite has one writer");
        Operation<String, RuntimeException> debit = reservation -> {
            jdbi.useTransaction(handle -> {
                if (form.equals("failed") && product == Database.POSTGRES) {
                    // There the step locks the record before it runs.
                    handle.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ");
                }
                handle.execute(INSERT, key);
                switch (form) {
                    case "on another connection" -> {
                        try (Handle other = jdbi.open()) {
                            other.useTransaction(own -> step(reservation, own, () -> "stored"));
                        }
                    }
                    case "failed" ->
                        assertThatThrownBy(() -> step(reservation, handle, () -> broken(null)))
                                .hasMessage("broken");
                    default -> {
                        handle.savepoint("before");
                        step(reservation, handle, () -> "undone");
                        handle.rollbackToSavepoint("before");
                    }
                }
            });
            return broken(null);
        };

        assertThatThrownBy(() -> run(debit)).hasMessage("broken");

        assertThatThrownBy(() -> run(debit)).isInstanceOf(ResultUnavailableException.class);
        assertThat(orders()).isOne();
    }

    @Test
    void aWriteBesideTheOpenTransactionOfAStepNeitherWaitsForItNorRepeats() {
        assumeTrue(product != Database.SQLITE, "SQLite has one writer");
        Operation<String, RuntimeException> debit = reservation -> jdbi.inTransaction(handle -> {
            step(reservation, handle, () -> "undone");
            try (Handle other = jdbi.open()) {
                return broken(other.execute(INSERT, freshId()));
            }
        });

        assertCommitsOnce(context.getBean(IdempotencyGuard.class), debit);
    }

    @Test
    void theMarkOfATransactionOnTheStoresDatabaseIsPartOfItsCommit() throws Exception {
        List<Boolean> markedBeforeCommit = new ArrayList<>();
        Jdbi observed = Jdbi.create(context.getBean(DataSource.class))
                .setTransactionHandler(new DelegatingTransactionHandler(LocalTransactionHandler.binding()) {
                    @Override
                    public TransactionHandler specialize(Handle handle) throws SQLException {
                        return new DelegatingTransactionHandler(getDelegate().specialize(handle)) {
                            @Override
                            public void commit(Handle committing) {
                                markedBeforeCommit.add(stored().result() != null);
                                super.commit(committing);
                            }
                        };
                    }
                });
        context.getAutowireCapableBeanFactory().initializeBean(observed, "observed");
        Operation<String, RuntimeException> debit =
                reservation -> broken(observed.inTransaction(handle -> handle.execute(INSERT, key)));

        assertThatThrownBy(() -> run(debit)).hasMessage("broken");

        assertThat(markedBeforeCommit)
                .as("an earlier mark would outlive a crash before the commit")
                .containsExactly(false);
        assertThatThrownBy(() -> run(debit)).isInstanceOf(ResultUnavailableException.class);
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "SET LOCAL search_path = pg_catalog",
                "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ",
                "SET TRANSACTION ISOLATION LEVEL SERIALIZABLE"
            })
    void aTransactionThatCouldNotHoldItsMarkStillCommitsOnce(String setting) {
        assumeTrue(product == Database.POSTGRES, "The settings are PostgreSQL's");
        Operation<String, RuntimeException> debit = reservation -> broken(jdbi.inTransaction(handle -> {
            if (setting.contains("ISOLATION")) {
                handle.execute(setting);
            }
            handle.execute(INSERT, key);
            var unused = reservation.step("changes the record", ResultCodec.string(), downstreamKey -> "done");
            return setting.contains("ISOLATION") ? 0 : handle.execute(setting);
        }));

        assertThatThrownBy(() -> run(debit)).hasMessage("broken");

        assertThatThrownBy(() -> run(debit)).isInstanceOf(ResultUnavailableException.class);
        assertThat(orders()).isOne();
    }

    @ParameterizedTest
    @ValueSource(strings = {"on another connection", "rolled back to a savepoint"})
    void aGuardOnTheJdbiItselfMarksWhatItsStepDoesNotCover(String form) {
        assumeTrue(product != Database.SQLITE || !form.contains("another"), "SQLite has one writer");
        JdbcIdempotencyStore store = JdbcIdempotencyStore.create(jdbi);
        Operation<String, RuntimeException> debit = reservation -> broken(jdbi.inTransaction(handle -> {
            handle.savepoint("before");
            var unused = reservation.stepIn(
                    store.joining(handle.getConnection()), "order", ResultCodec.string(), downstreamKey -> "done");
            if (form.contains("savepoint")) {
                return handle.rollbackToSavepoint("before").execute(INSERT, freshId());
            }
            try (Handle other = jdbi.open()) {
                return other.execute(INSERT, freshId());
            }
        }));

        assertCommitsOnce(IdempotencyGuard.of(store), debit);
    }

    @ParameterizedTest
    @ValueSource(strings = {"Jdbi", "Spring"})
    void aWriteInsideAStepThatHasLockedTheRecordAheadDoesNotWaitForIt(String writer) {
        assumeTrue(product == Database.POSTGRES, "Only there a step locks the record before it runs");
        TransactionTemplate strict = springs();
        strict.setIsolationLevel(TransactionDefinition.ISOLATION_REPEATABLE_READ);
        DataSource pool = context.getBean(DataSource.class);
        Jdbi beside = Jdbi.create(pool);
        context.getAutowireCapableBeanFactory().initializeBean(beside, "beside");
        Supplier<Integer> write = writer.equals("Jdbi")
                ? () -> beside.withHandle(handle -> handle.execute(INSERT, freshId()))
                : () -> springs().execute(status -> orders.insert(freshId()));

        assertCommitsOnce(
                context.getBean(IdempotencyGuard.class),
                reservation -> strict.execute(status -> reservation.stepIn(
                        context.getBean(JdbcIdempotencyStore.class).joining(DataSourceUtils.getConnection(pool)),
                        "order",
                        ResultCodec.string(),
                        downstreamKey -> broken(write.get()))));
    }

    @Test
    void aTransactionOfSpringsBesideThatOfAStepDoesNotWaitForIt() {
        assumeTrue(product != Database.SQLITE, "SQLite has one writer");

        assertCommitsOnce(
                context.getBean(IdempotencyGuard.class),
                reservation -> jdbi.inTransaction(handle -> {
                    step(reservation, handle, () -> "undone");
                    return broken(springs()
                            .execute(status ->
                                    new JdbcTemplate(context.getBean(DataSource.class)).update(INSERT, freshId())));
                }));
    }

    @Test
    void aRetryGoesOnPastTheStepsThatFollowedABareTransactionOnAConnectionThatStaysOpen() throws Exception {
        AtomicInteger attempts = new AtomicInteger();
        try (Connection kept = context.getBean(DataSource.class).getConnection()) {
            kept.setAutoCommit(false);
            Operation<String, RuntimeException> place = reservation -> {
                Handle bare = Jdbi.create(kept).open();
                step(reservation, bare, () -> "done");
                bare.commit();
                var unused = reservation.step("first", ResultCodec.string(), of -> "" + orders.insert(key));
                return attempts.incrementAndGet() == 1
                        ? broken(null)
                        : reservation.step("second", ResultCodec.string(), of -> "" + orders.insert(freshId()));
            };

            assertThatThrownBy(() -> run(place)).hasMessage("broken");

            assertThat(run(place)).isEqualTo("1");
        }
    }

    @Test
    void aStepOfAStoreThatShowsNoConnectionStandsForTheTransactionAroundIt() {
        AtomicInteger attempts = new AtomicInteger();
        Operation<String, RuntimeException> place = reservation -> {
            jdbi.useTransaction(handle -> reservation.stepIn(
                    withoutConnection(joining(handle)),
                    "order",
                    ResultCodec.string(),
                    unused -> "" + handle.execute(INSERT, key)));
            return attempts.incrementAndGet() == 1 ? broken(null) : "placed";
        };

        assertThatThrownBy(() -> run(place)).hasMessage("broken");

        assertThat(run(place)).isEqualTo("placed");
    }

    @Test
    void aWriteThatHoldsThePoolsLastConnectionIsMarkedEvenInATask() {
        new ApplicationContextRunner()
                .withBean(
                        DataSource.class,
                        () -> database.pool(pool -> {
                            pool.setMaximumPoolSize(1);
                            pool.setConnectionTimeout(5_000);
                        }))
                .withBean(ThreadPoolTaskExecutor.class)
                .withUserConfiguration(Beans.class, Front.class)
                .run(small -> {
                    Front front = small.getBean(Front.class);
                    Orders onSmall = small.getBean(Orders.class);
                    Callable<String> inCall = () -> broken(onSmall.insertInTransaction(key));
                    Callable<String> inTask = () -> broken(small.getBean(ThreadPoolTaskExecutor.class)
                            .submit(() -> {
                                assertThatThrownBy(() -> onSmall.insert(key))
                                        .isInstanceOfAny(
                                                UnableToExecuteStatementException.class,
                                                ResultUnavailableException.class);
                                return onSmall.insert(key + "-2");
                            })
                            .get());

                    assertThatThrownBy(() -> front.call(key, inCall)).hasMessage("broken");
                    assertThatThrownBy(() -> front.call(key, inCall)).isInstanceOf(ResultUnavailableException.class);
                    assertThatThrownBy(() -> front.call(key + "-2", inTask)).hasMessage("broken");
                    assertThatThrownBy(() -> front.call(key + "-2", inTask))
                            .hasCauseInstanceOf(ResultUnavailableException.class);
                });
    }

    @Test
    void aJoinedCallThatHoldsTheLastConnectionOfAWrappedPoolMarksItsWriteToAnotherDatabase() {
        DataSource wrapped = new DelegatingDataSource(database.pool(pool -> {
            pool.setMaximumPoolSize(1);
            pool.setConnectionTimeout(5_000);
        }));
        try (TestDatabase ledger = Database.POSTGRES.create()) {
            ledger.execute(OrderDesk.TABLE);
            new ApplicationContextRunner()
                    .withBean(DataSource.class, () -> wrapped)
                    .withBean(Jdbi.class, () -> Jdbi.create(ledger.pool()))
                    .withBean(DataSourceTransactionManager.class, () -> new DataSourceTransactionManager(wrapped))
                    .withConfiguration(AutoConfigurations.of(OnceguardAutoConfiguration.class))
                    .withUserConfiguration(Front.class)
                    .run(small -> {
                        TransactionTemplate own =
                                new TransactionTemplate(small.getBean(DataSourceTransactionManager.class));
                        ThrowingCallable call = () -> own.executeWithoutResult(status -> run(
                                small.getBean(IdempotencyGuard.class),
                                reservation -> broken(small.getBean(Jdbi.class)
                                        .withHandle(handle -> handle.execute(INSERT, freshId())))));

                        if (product == Database.SQLITE) {
                            assertThatThrownBy(call).hasMessageContaining("@SafeToRepeat");
                        } else {
                            assertThatThrownBy(call).hasMessage("broken");
                            assertThatThrownBy(call).isInstanceOf(ResultUnavailableException.class);
                        }
                    });

            assertThat(ledger.queryLong("SELECT COUNT(*) FROM orders")).isEqualTo(product == Database.SQLITE ? 0 : 1);
        }
    }

    @Test
    void onSqliteAWriteToAnotherDatabaseIsRefusedOnceTheTransactionAroundItHasWritten() {
        assumeTrue(product == Database.SQLITE, "Elsewhere its mark does not wait");
        try (TestDatabase ledger = Database.POSTGRES.create()) {
            ledger.execute(OrderDesk.TABLE);
            Jdbi other = Jdbi.create(ledger.pool());
            context.getAutowireCapableBeanFactory().initializeBean(other, "other");

            assertThatThrownBy(() -> call(() -> jdbi.inTransaction(
                            handle -> handle.execute(INSERT, key) + other.withHandle(own -> own.execute(INSERT, key)))))
                    .hasMessageContaining("@SafeToRepeat");

            assertThat(ledger.queryLong("SELECT COUNT(*) FROM orders")).isZero();
        }
    }

    @Test
    @Timeout(45) // MySQL would end such a wait after 50 seconds.
    void aSerializableTransactionBesideAJoinedCallDoesNotWaitForItsRecord() {
        assumeTrue(product != Database.SQLITE, "SQLite has one writer");
        Jdbi beside = Jdbi.create(context.getBean(DataSource.class));
        context.getAutowireCapableBeanFactory().initializeBean(beside, "beside");
        Operation<String, RuntimeException> debit = reservation -> broken(beside.inTransaction(
                TransactionIsolationLevel.SERIALIZABLE, handle -> handle.execute(INSERT, freshId())));

        assertThatThrownBy(() -> springs().execute(status -> run(debit))).hasMessage("broken");

        assertThatThrownBy(() -> springs().execute(status -> run(debit)))
                .isInstanceOf(ResultUnavailableException.class);
    }

    @Test
    void aBatchThatRollsBackLeavesTheKeyFree() throws Exception {
        failAfter(() -> jdbi.inTransaction(handle ->
                broken(handle.createScript(INSERT.replace("?", "'" + key + "'")).execute())));

        assertThat(call(() -> orders.insert(key))).isEqualTo("1");
    }

    @Test
    void aLoggerThatIsSetLaterHearsTheWriteAndDoesNotHideIt() {
        List<String> heard = new ArrayList<>();
        SqlLogger logger = new SqlLogger() {
            @Override
            public void logAfterExecution(StatementContext statement) {
                heard.add(statement.getRawSql());
            }
        };

        assertNotRepeated(
                "a Jdbi statement",
                () -> jdbi.withHandle(handle -> handle.setSqlLogger(logger).execute(INSERT, key)));

        assertThat(heard).containsExactly(INSERT);
    }

    @ParameterizedTest
    @CsvSource({"true, true", "true, false", "false, true", "false, false"})
    void aRetryThatSkipsAStepFinishesUnlessItsTransactionWritesOutsideThat(boolean ofSpring, boolean writesOutside) {
        long before = database.queryLong("SELECT COUNT(*) FROM orders");
        AtomicInteger attempts = new AtomicInteger();
        Operation<String, RuntimeException> place = reservation -> {
            HandleCallback<Integer, RuntimeException> work = handle -> {
                step(reservation, handle, () -> "rows " + handle.execute(INSERT, freshId()));
                return writesOutside ? handle.execute(INSERT, freshId()) : 0;
            };
            Integer rows = ofSpring ? springs().execute(status -> jdbi.withHandle(work)) : jdbi.inTransaction(work);
            return attempts.incrementAndGet() == 1 ? broken(rows) : "placed";
        };

        assertThatThrownBy(() -> run(place)).hasMessage("broken");

        if (writesOutside) {
            assertThatThrownBy(() -> run(place))
                    .isInstanceOf(ResultUnavailableException.class)
                    .hasMessageContaining("outside its stepIn");
        } else {
            assertThat(run(place)).isEqualTo("placed");
        }
        assertThat(database.queryLong("SELECT COUNT(*) FROM orders")).isEqualTo(before + (writesOutside ? 2 : 1));
    }

    @Test
    void aWriteInTheCallersTransactionIsRefusedSinceTheRecordWouldNotFollowThat() throws Exception {
        jdbi.useTransaction(handle -> assertThatThrownBy(() -> call(() -> orders.insert(key)))
                .hasMessageContainingAll("did not run", "outside that transaction"));
        assertThat(orders()).isZero();

        assertThat(call(() -> orders.insert(key))).isEqualTo("1");
    }

    @Test
    void butNotARead() throws Exception {
        assumeTrue(product != Database.SQLITE, "SQLite has one writer");
        orders.insert(key);

        assertThat(jdbi.<String, Exception>inTransaction(handle -> call(() -> name(handle))))
                .isEqualTo("new");
    }

    @Test
    void norAWriteUnderAGuardThatHasJoinedIt() {
        jdbi.useTransaction(handle ->
                run(context.getBean(IdempotencyGuard.class).using(joining(handle)), unused -> "" + orders.insert(key)));

        assertThat(orders()).isOne();
    }

    @Test
    void anOnDemandDaoIsWatchedThoughItsJdbiIsNoBean() {
        Orders own = Jdbi.create(context.getBean(DataSource.class))
                .installPlugin(new SqlObjectPlugin())
                .onDemand(Orders.class);
        context.getAutowireCapableBeanFactory().initializeBean(own, "own");

        assertNotRepeated("a Jdbi statement", () -> own.insert(key));
    }

    @Test
    void aCallbacksWriteAfterTheCommitIsMarkedWhateverItsConnectionHasLocked() {
        assertNotRepeated(
                "a Jdbi statement",
                () -> springs().execute(status -> {
                    TransactionSynchronizationManager.registerSynchronization(new TransactionSynchronization() {
                        @Override
                        public void afterCommit() {
                            jdbi.useHandle(handle -> handle.execute(PAY, "unknown"));
                            orders.insert(key);
                        }
                    });
                    return "done";
                }));

        assertThat(orders()).isOne();
    }

    private void assertCommitsOnce(IdempotencyGuard guard, Operation<String, RuntimeException> failsAfterOneOrder) {
        long before = database.queryLong("SELECT COUNT(*) FROM orders");

        assertThatThrownBy(() -> run(guard, failsAfterOneOrder)).hasMessage("broken");

        assertThatThrownBy(() -> run(guard, failsAfterOneOrder)).isInstanceOf(ResultUnavailableException.class);
        assertThat(database.queryLong("SELECT COUNT(*) FROM orders")).isEqualTo(before + 1);
    }

    private static String freshId() {
        return UUID.randomUUID().toString();
    }

    private static TransactionTemplate springs() {
        TransactionTemplate template = new TransactionTemplate(context.getBean(DataSourceTransactionManager.class));
        template.setPropagationBehavior(TransactionDefinition.PROPAGATION_REQUIRES_NEW);
        return template;
    }

    private StoredRecord stored() {
        String id = context.getBean(IdempotencyGuard.class)
                .find(IdempotencyScope.of("shared"), IdempotencyKey.of(key))
                .orElseThrow()
                .id();
        return context.getBean(JdbcIdempotencyStore.class)
                .find(RecordId.parse(id))
                .orElseThrow();
    }

    private String run(Operation<String, RuntimeException> operation) {
        return run(context.getBean(IdempotencyGuard.class), operation);
    }

    private String run(IdempotencyGuard guard, Operation<String, RuntimeException> operation) {
        return guard.run(
                        IdempotencyScope.of("shared"),
                        IdempotencyKey.of(key),
                        PayloadFingerprint.of(""),
                        ResultCodec.string(),
                        operation)
                .value();
    }

    private static void step(Reservation reservation, Handle handle, Supplier<String> work) {
        var unused = reservation.stepIn(joining(handle), "order", ResultCodec.string(), downstreamKey -> work.get());
    }

    private static IdempotencyStore joining(Handle handle) {
        return context.getBean(JdbcIdempotencyStore.class).joining(handle.getConnection());
    }

    private static IdempotencyStore withoutConnection(IdempotencyStore store) {
        return (IdempotencyStore) Proxy.newProxyInstance(
                JdbiTest.class.getClassLoader(),
                new Class<?>[] {IdempotencyStore.class},
                (proxy, method, arguments) -> method.getName().equals("unwrap") && arguments[0] == Connection.class
                        ? Optional.empty()
                        : method.invoke(store, arguments));
    }

    private String name(Handle handle) {
        return handle.select("SELECT name FROM orders WHERE id = ?", key)
                .mapTo(String.class)
                .one();
    }

    private long orders() {
        return database.queryLong("SELECT COUNT(*) FROM orders WHERE id = '" + key + "'");
    }

    private void assertNotRepeated(String what, Callable<?> write) {
        failAfter(write);

        assertThatThrownBy(() -> call(write))
                .isInstanceOf(ResultUnavailableException.class)
                .hasMessageContaining(what);
    }

    private String call(Callable<?> work) throws Exception {
        return context.getBean(Front.class).call(key, () -> String.valueOf(work.call()));
    }

    private void failAfter(Callable<?> work) {
        assertThatThrownBy(() -> call(() -> broken(work.call()))).hasMessage("broken");
    }

    private static String broken(Object unused) {
        throw new IllegalStateException("broken");
    }
}
