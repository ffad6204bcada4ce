package dev.onceguard.spring;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.jooq.impl.DSL.field;
import static org.jooq.impl.DSL.table;
import static org.springframework.data.mongodb.core.query.Criteria.where;
import static org.springframework.data.mongodb.core.query.Query.query;

import com.mongodb.client.model.Aggregates;
import dev.onceguard.ResultUnavailableException;
import dev.onceguard.testservers.Database;
import dev.onceguard.testservers.MongoDb;
import dev.onceguard.testservers.TestDatabase;
import java.sql.Connection;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.Executor;
import java.util.function.Function;
import java.util.stream.Stream;
import javax.sql.DataSource;
import org.apache.ibatis.annotations.Insert;
import org.apache.ibatis.annotations.Select;
import org.apache.ibatis.annotations.Update;
import org.apache.ibatis.session.SqlSessionFactory;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.bson.Document;
import org.jooq.DSLContext;
import org.jooq.Field;
import org.jooq.Query;
import org.jooq.SQLDialect;
import org.jooq.Table;
import org.jooq.impl.DSL;
import org.jooq.impl.DataSourceConnectionProvider;
import org.jooq.impl.DefaultConfiguration;
import org.jooq.impl.ThreadLocalTransactionProvider;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.mybatis.spring.SqlSessionFactoryBean;
import org.mybatis.spring.SqlSessionTemplate;
import org.springframework.context.annotation.Bean;
import org.springframework.core.task.SimpleAsyncTaskExecutor;
import org.springframework.dao.DuplicateKeyException;
import org.springframework.data.mongodb.MongoDatabaseFactory;
import org.springframework.data.mongodb.core.BulkOperations.BulkMode;
import org.springframework.data.mongodb.core.FindAndModifyOptions;
import org.springframework.data.mongodb.core.MongoTemplate;
import org.springframework.data.mongodb.core.SimpleMongoClientDatabaseFactory;
import org.springframework.data.mongodb.core.aggregation.Aggregation;
import org.springframework.data.mongodb.repository.MongoRepository;
import org.springframework.data.mongodb.repository.support.MongoRepositoryFactory;
import org.springframework.jdbc.datasource.TransactionAwareDataSourceProxy;

/** Writes with no transaction through MyBatis, Boot's jOOQ and Spring Data MongoDB. */
class OtherClientsTest {

    private static final Table<?> ORDERS = table("orders");
    private static final Field<String> ID = field("id", String.class);
    private static final Field<String> NAME = field("name", String.class);

    private static TestDatabase database;
    private static App app;

    private final String key = UUID.randomUUID().toString();
    private final Mapper mapper = app.bean(Mapper.class);
    private final DSLContext jooq = app.bean(DSLContext.class);
    private final MongoTemplate mongo = app.bean(MongoTemplate.class);

    interface Mapper {
        @Insert("INSERT INTO orders VALUES (#{id}, 'new')")
        void insert(String id);

        @Select("INSERT INTO orders VALUES (#{id}, 'new') RETURNING id")
        String insertReturning(String id);

        @Update("UPDATE orders SET name = 'paid' WHERE id = #{id}")
        int pay(String id);

        @Select("SELECT name FROM orders WHERE id = #{id}")
        String nameOf(String id);
    }

    record Order(String id) {}

    interface Orders extends MongoRepository<Order, String> {}

    /** Makes its own client. */
    record Dao(DSLContext jooq) {}

    static class Beans {
        @Bean
        SqlSessionFactoryBean sessions(DataSource pool) {
            SqlSessionFactoryBean sessions = new SqlSessionFactoryBean();
            sessions.setDataSource(pool);
            return sessions;
        }

        @Bean
        Mapper mapper(SqlSessionFactory sessions) {
            sessions.getConfiguration().addMapper(Mapper.class);
            return new SqlSessionTemplate(sessions).getMapper(Mapper.class);
        }

        @Bean
        SimpleAsyncTaskExecutor threads() {
            return new SimpleAsyncTaskExecutor();
        }

        @Bean
        Dao dao(DataSource pool) {
            return new Dao(DSL.using(pool, SQLDialect.POSTGRES));
        }

        @Bean
        MongoDatabaseFactory documents() {
            return new SimpleMongoClientDatabaseFactory(MongoDb.shared().newDatabaseUrl());
        }

        @Bean
        MongoTemplate mongo(MongoDatabaseFactory documents) {
            return new MongoTemplate(documents);
        }
    }

    @BeforeAll
    static void start() {
        database = Database.POSTGRES.create();
        database.execute(OrderDesk.TABLE);
        app = new App(
                false,
                Stream.concat(Layers.BEANS.stream(), Stream.of(Beans.class)).toList(),
                "spring.datasource.url=" + database.url(),
                "spring.datasource.hikari.maximum-pool-size=2",
                "spring.datasource.hikari.connection-timeout=5000",
                "spring.jooq.sql-dialect=postgres",
                "onceguard.jdbc.initialize-schema=always");
    }

    @AfterAll
    static void stop() {
        app.close();
        database.close();
    }

    @ParameterizedTest
    @ValueSource(strings = {"insert", "insert in a select", "update"})
    void aWriteOfMyBatisIsNotRepeated(String form) {
        mapper.insert(key);

        assertNotRepeated("MyBatis", () -> switch (form) {
            case "insert" -> {
                mapper.insert(key + "-2");
                yield 0;
            }
            case "insert in a select" -> mapper.insertReturning(key + "-2");
            default -> mapper.pay(key);
        });
    }

    @Test
    void aTransactionOfJooqsOwnInsideThatOfTheGuardedMethodIsNotRepeatedAndOneOfSpringsIsUndone() throws Exception {
        Layers.Front front = app.bean(Layers.Front.class);
        Function<DSLContext, Callable<String>> failing = client -> () -> {
            client.transaction(
                    own -> own.dsl().insertInto(ORDERS).values(key, "new").execute());
            throw new IllegalStateException("broken");
        };
        Callable<String> beside = failing.apply(app.bean(Dao.class).jooq());

        assertThatThrownBy(() -> front.transactionalCall(key, failing.apply(jooq)))
                .hasMessage("broken");
        assertThatThrownBy(() -> front.transactionalCall(key, beside)).hasMessage("broken");

        assertThatThrownBy(() -> front.transactionalCall(key, beside)).isInstanceOf(ResultUnavailableException.class);
    }

    @Test
    void norIsOneThatJooqKeepsForItsThread() {
        DSLContext own = DSL.using(new DefaultConfiguration()
                .set(SQLDialect.POSTGRES)
                .set(new ThreadLocalTransactionProvider(new DataSourceConnectionProvider(app.bean(DataSource.class)))));
        app.context.getAutowireCapableBeanFactory().initializeBean(own, "own");
        ThrowingCallable call = () -> app.bean(Layers.Front.class).transactionalCall(key, () -> {
            own.transaction(() -> own.insertInto(ORDERS).values(key, "new").execute());
            throw new IllegalStateException("broken");
        });

        assertThatThrownBy(call).hasMessage("broken");

        assertThatThrownBy(call).isInstanceOf(ResultUnavailableException.class);
    }

    @Test
    void outsideSuchATransactionItsStatementRollsBackWithSprings() {
        DSLContext own = DSL.using(new DefaultConfiguration()
                .set(SQLDialect.POSTGRES)
                .set(new ThreadLocalTransactionProvider(new DataSourceConnectionProvider(
                        new TransactionAwareDataSourceProxy(app.bean(DataSource.class))))));
        app.context.getAutowireCapableBeanFactory().initializeBean(own, "own");
        own.transaction(() -> own.selectOne().fetch());
        ThrowingCallable call = () -> app.bean(Layers.Front.class).transactionalCall(key, () -> {
            own.insertInto(ORDERS).values(key, "new").execute();
            throw new IllegalStateException("broken");
        });

        assertThatThrownBy(call).hasMessage("broken");

        assertThatThrownBy(call).hasMessage("broken");
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "insert",
                "returning",
                "update in a query",
                "batch",
                "bound batch",
                "queued",
                "kept",
                "own client"
            })
    void norIsOneOfJooq(String form) {
        mapper.insert(key);
        Query kept = pay(jooq, key).keepStatement(true);

        assertNotRepeated("jOOQ", () -> switch (form) {
            case "insert" -> jooq.insertInto(ORDERS).values(key + "-2", "new").execute();
            case "returning" ->
                jooq.update(ORDERS)
                        .set(NAME, "paid")
                        .where(ID.eq(key))
                        .returning(ID)
                        .fetch();
            case "update in a query" -> jooq.fetch("UPDATE orders SET name = 'paid' WHERE id = ? RETURNING id", key);
            case "batch" -> jooq.batch(pay(jooq, "unknown"), pay(jooq, key)).execute();
            case "bound batch" -> jooq.batch(pay(jooq, "")).bind("paid", key).execute();
            case "queued" -> jooq.batchedResult(queue -> pay(queue.dsl(), key).execute());
            case "kept" -> {
                try (var closed = (AutoCloseable) kept) {
                    yield kept.execute();
                }
            }
            default -> pay(app.bean(Dao.class).jooq(), key).execute();
        });
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "repository",
                "insert",
                "update",
                "upsert",
                "modify",
                "modify or insert",
                "remove",
                "bulk",
                "merge",
                "driver's merge",
                "command",
                "session"
            })
    void norOneOfMongoDb(String form) {
        mongo.insert(new Order(key));
        var known = query(where("id").is(key));
        var unknown = query(where("id").is(key + "-2"));
        var pay = org.springframework.data.mongodb.core.query.Update.update("paid", true);

        assertNotRepeated("MongoTemplate", () -> switch (form) {
            case "repository" ->
                new MongoRepositoryFactory(mongo).getRepository(Orders.class).save(new Order(key + "-2"));
            case "insert" -> mongo.insertAll(List.of(new Order(key + "-2")));
            case "update" -> mongo.updateFirst(known, pay, Order.class);
            case "upsert" -> mongo.upsert(unknown, pay, Order.class);
            case "modify" -> mongo.findAndModify(known, pay, Order.class);
            case "modify or insert" ->
                mongo.findAndModify(unknown, pay, FindAndModifyOptions.options().upsert(true), Order.class);
            case "remove" -> mongo.remove(known, Order.class);
            case "bulk" ->
                mongo.bulkOps(BulkMode.ORDERED, Order.class)
                        .updateOne(known, pay)
                        .execute();
            case "merge" ->
                mongo.aggregate(Aggregation.newAggregation(Aggregation.out("copy")), Order.class, Document.class);
            case "driver's merge" ->
                mongo.getCollection("order")
                        .aggregate(List.of(Aggregates.merge("copy")))
                        .first();
            case "command" -> mongo.executeCommand("{insert: 'order', documents: [{}]}");
            default ->
                mongo.withSession(com.mongodb.ClientSessionOptions.builder().build())
                        .execute(inSession -> inSession.insert(new Order(key + "-2")));
        });
    }

    @Test
    void whatOnlyReadsIsRefusedFindsNothingOrRollsBackLeavesTheKeyFree() throws Exception {
        mapper.insert(key);
        mongo.insert(new Order(key));
        var unknown = query(where("id").is("unknown"));
        var pay = org.springframework.data.mongodb.core.query.Update.update("paid", true);

        failAfter(() -> {
            assertThat(mapper.nameOf(key)).isEqualTo("new");
            assertThat(mapper.pay("unknown")).isZero();
            assertThatThrownBy(() -> mapper.insert(key)).isInstanceOf(DuplicateKeyException.class);

            assertThat(jooq.fetchCount(ORDERS, ID.eq(key))).isOne();
            assertThat(jooq.fetchMany("SET work_mem = '4MB'; SELECT 1")).hasSize(1);
            assertThat(pay(jooq, "unknown").execute()).isZero();
            assertThatThrownBy(() -> jooq.insertInto(ORDERS).values(key, "new").execute())
                    .isInstanceOf(DuplicateKeyException.class);

            assertThat(mongo.findById(key, Order.class)).isNotNull();
            assertThat(mongo.aggregate(Aggregation.newAggregation(Aggregation.limit(1)), Order.class, Document.class))
                    .hasSize(1);
            assertThat(mongo.updateFirst(unknown, pay, Order.class).getMatchedCount())
                    .isZero();
            assertThat(mongo.findAndModify(unknown, pay, Order.class)).isNull();
            assertThatThrownBy(() -> mongo.findAndModify(
                            query(where("id").is(key).and("paid").is(false)),
                            pay,
                            FindAndModifyOptions.options().upsert(true),
                            Order.class))
                    .isInstanceOf(DuplicateKeyException.class);
            assertThat(mongo.remove(unknown, Order.class).getDeletedCount()).isZero();
            assertThatThrownBy(() -> mongo.insert(new Order(key))).isInstanceOf(DuplicateKeyException.class);

            return app.bean(Layers.Orders.class)
                    .inTransaction(() -> broken(mapper.pay(key) + pay(jooq, key).execute()));
        });

        assertThat(call(() -> mapper.nameOf(key))).isEqualTo("new");
    }

    @Test
    void aWriteThatStaysOutOfTheOpenTransactionIsMarkedThoughThatRollsBack() {
        mapper.insert(key);

        assertNotRepeated(
                "jOOQ",
                () -> app.bean(Layers.Orders.class)
                        .inTransaction(() ->
                                broken(pay(app.bean(Dao.class).jooq(), key).execute())));
    }

    @Test
    void theGuardsRefusalOfAMarkComesThroughMyBatisAsItself() {
        mapper.insert(key);
        Executor executor = app.context.getBean("threads", Executor.class);

        // A task's mark stops the retry only at the same write.
        assertNotRepeated("MyBatis", () -> {
            try {
                return CompletableFuture.supplyAsync(() -> mapper.pay(key), executor)
                        .join();
            } catch (CompletionException e) {
                throw (RuntimeException) e.getCause();
            }
        });
    }

    @Test
    void aMarkNeedsNoConnectionOfAPoolThatIsFull() throws Exception {
        mapper.insert(key);

        assertThat(call(() -> {
                    try (Connection other = app.bean(DataSource.class).getConnection()) {
                        return pay(app.bean(Dao.class).jooq(), key).execute();
                    }
                }))
                .isEqualTo("1");
    }

    private static Query pay(DSLContext jooq, String id) {
        return jooq.update(ORDERS).set(NAME, "paid").where(ID.eq(id));
    }

    private void assertNotRepeated(String client, Callable<?> write) {
        failAfter(write);

        assertThatThrownBy(() -> call(write))
                .isInstanceOf(ResultUnavailableException.class)
                .hasMessageContainingAll(client, "no @Transactional");
    }

    private String call(Callable<?> work) throws Exception {
        return app.bean(Layers.Front.class).call(key, () -> String.valueOf(work.call()));
    }

    private void failAfter(Callable<?> work) {
        assertThatThrownBy(() -> call(() -> broken(work.call()))).hasMessage("broken");
    }

    private static String broken(Object unused) {
        throw new IllegalStateException("broken");
    }
}
