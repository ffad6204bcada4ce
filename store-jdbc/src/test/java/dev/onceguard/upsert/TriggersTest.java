package dev.onceguard.upsert;

import static dev.onceguard.upsert.UpsertOutcome.INSERTED;
import static dev.onceguard.upsert.UpsertOutcome.UNCHANGED;
import static dev.onceguard.upsert.UpsertOutcome.UPDATED;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.onceguard.testservers.Database;
import dev.onceguard.testservers.TestDatabase;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Proxy;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.UUID;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.IntStream;
import javax.sql.DataSource;
import org.h2.api.Trigger;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

/** What a trigger or a policy does to a row shows only when the row is written. */
public class TriggersTest {

    private record Row(int k, int v) {}

    private static final String TABLE = "CREATE TABLE t (k INT PRIMARY KEY, v INT, touched INT)";

    @AutoClose
    private TestDatabase database;

    private Database server;
    private DataSource pool;

    @ParameterizedTest
    @EnumSource(names = {"H2", "MYSQL_9", "MARIADB", "POSTGRES"})
    void triggerOnOtherColumnsIsNoObstacle(Database server) {
        create(server, TABLE);
        before("INSERT", "touched", "1");
        before("UPDATE", "touched", "2");
        NaturalKeyUpsert<Row> upsert = intoT(pool);

        assertThat(upsert.upsertAll(List.of(new Row(1, 1), new Row(2, 1), new Row(2, 2))))
                .hasToString("2 inserted, 1 updated, 0 unchanged, 0 stale, 0 rejected");
        assertThat(upsert.upsertAll(List.of(new Row(1, 5), new Row(2, 2), new Row(3, 3))))
                .hasToString("1 inserted, 1 updated, 1 unchanged, 0 stale, 0 rejected");
        assertThat(database.queryLong("SELECT SUM(touched) FROM t")).isEqualTo(4);
    }

    @ParameterizedTest
    @EnumSource(names = {"H2", "MYSQL_9", "MARIADB", "POSTGRES"})
    void changedKeyStopsTheLoadAndLeavesNothing(Database server) {
        create(server, TABLE);
        NaturalKeyUpsert<Row> upsert = intoT(pool);
        before("INSERT", "k", "CASE WHEN NEW.k = 2 THEN 102 ELSE NEW.k END");

        assertStopsAndLeavesNothing(upsert, "row 1 is not stored under its key");
    }

    @ParameterizedTest
    @EnumSource(names = {"H2", "MYSQL_9", "MARIADB", "POSTGRES"})
    void updateThatIsUndoneIsNotReportedAsMade(Database server) {
        create(server, TABLE);
        before("UPDATE", "v", "7");
        NaturalKeyUpsert<Row> upsert = intoT(pool);
        upsert.upsert(new Row(1, 7));

        assertThatIllegalStateException()
                .isThrownBy(() -> upsert.upsert(new Row(1, 8)))
                .withMessageContaining("row 0 is stored with another value");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            TRIGGER x BEFORE INSERT ON t               | IF NEW.k = 2 THEN RETURN NULL; END IF
            TRIGGER x BEFORE INSERT ON part            | IF NEW.k = 2 THEN RETURN NULL; END IF
            TRIGGER x AFTER INSERT ON t                | DELETE FROM t WHERE k = 2
            CONSTRAINT TRIGGER x AFTER INSERT ON t INITIALLY DEFERRED | DELETE FROM t WHERE k = 2
            """)
    void droppedRowStopsTheLoad(String trigger, String body) {
        create(Database.POSTGRES, TABLE + " PARTITION BY RANGE (k); CREATE TABLE part PARTITION OF t DEFAULT");
        plpgsql(trigger, body);

        assertStopsAndLeavesNothing(intoT(pool), "row 1 is not stored under its key");
    }

    @Test
    void defaultThatReplacesANullStopsTheLoad() {
        create(Database.H2, "CREATE TABLE t (k INT PRIMARY KEY, v INT DEFAULT 5 DEFAULT ON NULL)");

        assertStopsAndLeavesNothing(
                NaturalKeyUpsert.<Row>into(pool, "t")
                        .key("k", Row::k)
                        .value("v", row -> null)
                        .build(),
                "row 0 is stored with another value of V");
    }

    @Test
    void ruleThatChangesARowStopsTheLoad() {
        create(Database.POSTGRES, TABLE + "; CREATE RULE r AS ON INSERT TO t DO ALSO UPDATE t SET v = 0");

        assertStopsAndLeavesNothing(intoT(pool), "row 0 is stored with another value of v");
    }

    @ParameterizedTest
    @EnumSource(names = {"MYSQL_9", "MARIADB"})
    void triggerThatTheAccountCannotSeeIsCaughtToo(Database server) throws SQLException {
        create(server, TABLE);
        before("INSERT", "k", "NEW.k + 100");
        String user = "feed_" + UUID.randomUUID().toString().substring(0, 8);
        database.execute("CREATE USER " + user + " IDENTIFIED BY '" + user + "'");
        try {
            database.execute("GRANT SELECT, INSERT, UPDATE ON t TO " + user);
            String url = database.url("allowPublicKeyRetrieval=true&user=" + user + "&password=" + user)
                    .replaceFirst("user=root&(password=[^&]*&)?", "");

            assertStopsAndLeavesNothing(
                    intoT(database.pool(config -> config.setJdbcUrl(url))), "row 0 is not stored under its key");
        } finally {
            database.execute("DROP USER " + user);
        }
    }

    @ParameterizedTest
    @EnumSource(names = {"MYSQL_9", "MARIADB", "POSTGRES"})
    void triggerThatRenamesAKnownKeyIsNeverGivenOne(Database server) {
        create(server, TABLE);
        renameKnownKeys();
        NaturalKeyUpsert<Row> upsert = intoT(pool);
        upsert.upsert(new Row(1000, 1));

        assertThat(upsert.upsertAll(
                        IntStream.range(0, 1001).mapToObj(k -> new Row(k, 1)).toList()))
                .hasToString("1000 inserted, 0 updated, 1 unchanged, 0 stale, 0 rejected");
        assertThat(database.queryLong("SELECT COUNT(*) FROM t")).isEqualTo(1001);
    }

    @ParameterizedTest
    @EnumSource(names = {"MYSQL_9", "MARIADB", "POSTGRES"})
    void rivalsRowIsNotTakenForOneThatATriggerRenamed(Database server) {
        create(server, TABLE);
        renameKnownKeys();
        NaturalKeyUpsert<Row> upsert = intoT(withRival("INSERT INTO t (k, v) VALUES (1, 1)"));

        assertThat(upsert.upsert(new Row(1, 1))).isEqualTo(UNCHANGED);
        assertThat(database.queryLong("SELECT COUNT(*) FROM t")).isEqualTo(1);
    }

    @ParameterizedTest
    @EnumSource(names = {"H2", "MYSQL_9", "MARIADB", "POSTGRES"})
    void fourWorkersInsertAndUpdateEachKeyOnceBesideATrigger(Database server) throws Exception {
        create(server, TABLE);
        before("UPDATE", "touched", "1");
        NaturalKeyUpsert<Row> upsert = intoT(database.pool(config -> config.setMaximumPoolSize(4)));
        ExecutorService threads = Executors.newCachedThreadPool();
        try {
            for (int round : List.of(1, 2)) {
                List<Callable<UpsertReport>> workers = new ArrayList<>();
                for (int worker = 0; worker < 4; worker++) {
                    List<Row> feed = new ArrayList<>();
                    IntStream.range(0, 1100).forEach(k -> feed.add(new Row(k, round)));
                    Collections.shuffle(feed, new Random(worker));
                    workers.add(() -> upsert.upsertAll(feed));
                }
                long written = 0;
                long unchanged = 0;
                for (Future<UpsertReport> report : threads.invokeAll(workers)) {
                    written +=
                            round == 1 ? report.get().inserted() : report.get().updated();
                    unchanged += report.get().unchanged();
                }
                assertThat(List.of(written, unchanged)).containsExactly(1100L, 3300L);
            }
        } finally {
            threads.shutdown();
        }
        assertThat(database.queryLong("SELECT SUM(v) FROM t")).isEqualTo(2200);
    }

    @Test
    void triggerMayRespellAKeyThatTheIndexTakesForTheSame() {
        create(Database.MYSQL_9, "CREATE TABLE t (k VARCHAR(9) PRIMARY KEY, v INT)");
        before("INSERT", "k", "UPPER(NEW.k)");
        NaturalKeyUpsert<Integer> upsert = NaturalKeyUpsert.<Integer>into(pool, "t")
                .key("k", row -> "abba")
                .value("v", row -> row)
                .build();

        assertThat(List.of(upsert.upsert(1), upsert.upsert(1), upsert.upsert(2)))
                .containsExactly(INSERTED, UNCHANGED, UPDATED);
    }

    /** A built-in role is bound by policies, and leaves no account behind on the shared server. */
    @Test
    void rowSecurityHidesRowsFromTheLoadAndNoneIsOverwrittenOrLost() {
        create(Database.POSTGRES, TABLE + """
                ; INSERT INTO t VALUES (1, -1);
                GRANT ALL ON t TO pg_write_all_data;
                ALTER TABLE t ENABLE ROW LEVEL SECURITY;
                CREATE POLICY own ON t USING (v > 0) WITH CHECK (true)""");
        NaturalKeyUpsert<Row> upsert =
                intoT(database.pool(config -> config.setConnectionInitSql("SET ROLE pg_write_all_data")));

        assertThat(upsert.upsertAll(List.of(new Row(1, 1), new Row(2, 2))))
                .hasToString("1 inserted, 0 updated, 0 unchanged, 0 stale, 1 rejected");
        assertThatThrownBy(() -> upsert.upsert(new Row(3, -3))).hasMessageContaining("row-level security policy");
        assertThat(database.queryLong("SELECT SUM(v) FROM t")).isEqualTo(1);
    }

    private void assertStopsAndLeavesNothing(NaturalKeyUpsert<Row> upsert, String finding) {
        assertThatIllegalStateException()
                .isThrownBy(() -> upsert.upsertAll(List.of(new Row(1, 1), new Row(2, 2), new Row(3, 3))))
                .withMessageContainingAll(finding, "trigger");
        assertThat(database.queryLong("SELECT COUNT(*) FROM t")).isZero();
    }

    private void create(Database on, String script) {
        server = on;
        database = on.create();
        pool = database.pool(config -> config.setMaximumPoolSize(1));
        database.execute(script);
    }

    private static NaturalKeyUpsert<Row> intoT(DataSource source) {
        return NaturalKeyUpsert.<Row>into(source, "t")
                .key("k", Row::k)
                .value("v", Row::v)
                .build();
    }

    private void renameKnownKeys() {
        before("INSERT", "k", "NEW.k + 5000 * (SELECT COUNT(*) FROM t WHERE k = NEW.k)");
    }

    /** Has a trigger set the column to the expression. */
    private void before(String event, String column, String expression) {
        String when = " BEFORE " + event + " ON t";
        String assignment = "NEW." + column + " = " + expression;
        switch (server) {
            case POSTGRES -> plpgsql("TRIGGER on_" + event + when, assignment);
            case H2 ->
                database.execute("CREATE TRIGGER \"" + assignment + "\"" + when + " FOR EACH ROW CALL '"
                        + Assignment.class.getName() + "'");
            default -> database.execute("CREATE TRIGGER on_" + event + when + " FOR EACH ROW SET " + assignment);
        }
    }

    private void plpgsql(String trigger, String body) {
        String function = "f" + Integer.toHexString(trigger.hashCode()) + "()";
        database.execute("CREATE FUNCTION " + function + " RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN " + body
                + "; RETURN NEW; END $$; CREATE " + trigger + " FOR EACH ROW EXECUTE FUNCTION " + function);
    }

    /** Another connection commits the statement between the upsert's look and its first INSERT. */
    private DataSource withRival(String statement) {
        AtomicBoolean done = new AtomicBoolean();
        ClassLoader loader = getClass().getClassLoader();
        return (DataSource) Proxy.newProxyInstance(loader, new Class<?>[] {DataSource.class}, (source, get, none) -> {
            if (!get.getName().equals("getConnection")) {
                throw new UnsupportedOperationException(get.getName());
            }
            Connection real = pool.getConnection();
            return Proxy.newProxyInstance(loader, new Class<?>[] {Connection.class}, (proxy, method, arguments) -> {
                if (method.getName().equals("prepareStatement")
                        && arguments[0].toString().contains("INSERT INTO")
                        && !done.getAndSet(true)) {
                    database.execute(statement);
                }
                try {
                    return method.invoke(real, arguments);
                } catch (InvocationTargetException e) {
                    throw e.getCause();
                }
            });
        });
    }

    /** H2's triggers are classes. This one makes the assignment that is its name. */
    public static final class Assignment implements Trigger {
        private String[] sides;

        @Override
        public void init(Connection connection, String schema, String name, String table, boolean before, int type) {
            sides = name.split(" = ", 2);
        }

        @Override
        public void fire(Connection connection, Object[] old, Object[] row) throws SQLException {
            try (PreparedStatement statement =
                            connection.prepareStatement("SELECT " + sides[1].replace("NEW.k", row[0].toString()));
                    var result = statement.executeQuery()) {
                result.next();
                row[List.of("NEW.k", "NEW.v", "NEW.touched").indexOf(sides[0])] = result.getInt(1);
            }
        }
    }
}
