package dev.onceguard.spring;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.mysql.cj.MysqlConnection;
import com.mysql.cj.Query;
import com.mysql.cj.interceptors.QueryInterceptor;
import com.mysql.cj.log.Log;
import com.mysql.cj.protocol.Resultset;
import com.mysql.cj.protocol.ServerSession;
import dev.onceguard.testservers.Database;
import dev.onceguard.testservers.TestDatabase;
import java.io.IOException;
import java.util.List;
import java.util.Properties;
import java.util.UUID;
import java.util.concurrent.Callable;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Supplier;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.transaction.annotation.Propagation;
import org.springframework.transaction.annotation.Transactional;

/** When MySQL is asked whether a transaction wrote. Each question costs it more than an insert. */
class WriteProbesTest {

    private static final AtomicInteger PROBES = new AtomicInteger();
    private static TestDatabase database;
    private static App app;

    private final String key = UUID.randomUUID().toString();
    private final Front front = app.bean(Front.class);
    private final Books books = app.bean(Books.class);

    static class Front {
        @Idempotent(key = "#key", scope = "'shared'", fingerprint = "null")
        public String call(String key, Callable<String> work) throws Exception {
            return work.call();
        }
    }

    static class Books {
        private final JdbcTemplate jdbc;

        Books(JdbcTemplate jdbc) {
            this.jdbc = jdbc;
        }

        @Transactional
        @RecoveryPoint
        public String save(String name) {
            jdbc.update("INSERT INTO entries VALUES (?)", name);
            return name;
        }

        @Transactional
        @RecoveryPoint
        public String failChecked(boolean fails) throws IOException {
            if (fails) {
                throw new IOException();
            }
            return "done";
        }

        @Transactional(noRollbackFor = ArithmeticException.class)
        @RecoveryPoint
        public String failWithoutRollback(boolean fails) {
            if (fails) {
                throw new ArithmeticException();
            }
            return "done";
        }

        @Transactional
        @RecoveryPoint
        public String readThrough(boolean apart) {
            return apart ? app.bean(Books.class).readApart() : "done";
        }

        @Transactional(propagation = Propagation.REQUIRES_NEW)
        public String readApart() {
            return jdbc.queryForObject("SELECT 'read'", String.class);
        }

        @Transactional
        public String around(Callable<String> work) throws Exception {
            return work.call();
        }
    }

    @SuppressWarnings("TypeParameterUnusedInFormals") // The driver's signatures.
    public static final class Counter implements QueryInterceptor {
        @Override
        public <T extends Resultset> T preProcess(Supplier<String> sql, Query query) {
            if (String.valueOf(sql.get()).startsWith("SHOW SESSION STATUS")) {
                PROBES.incrementAndGet();
            }
            return null;
        }

        @Override
        public <T extends Resultset> T postProcess(Supplier<String> sql, Query query, T rows, ServerSession session) {
            return null;
        }

        @Override
        public QueryInterceptor init(MysqlConnection connection, Properties properties, Log log) {
            return this;
        }

        @Override
        public boolean executeTopLevelOnly() {
            return true;
        }

        @Override
        public void destroy() {}
    }

    @BeforeAll
    static void start() {
        database = Database.MYSQL_9.create();
        database.execute("CREATE TABLE entries (name VARCHAR(80))");
        app = new App(
                false,
                List.of(Front.class, Books.class),
                "spring.datasource.url=" + database.url("queryInterceptors=" + Counter.class.getName()),
                "onceguard.jdbc.initialize-schema=always");
    }

    @AfterAll
    static void stop() {
        app.close();
        database.close();
    }

    /** A point's first call shows that its result can share its commit. */
    @BeforeEach
    void callEachPointOnce() throws Exception {
        front.call(
                "first " + key,
                () -> books.save("first")
                        + books.failChecked(false)
                        + books.failWithoutRollback(false)
                        + books.readThrough(false));
        PROBES.set(0);
    }

    @Test
    void aRecoveryPointThatCommitsOnlyWithItsResultIsNotAskedAbout() throws Exception {
        assertRunsAgainAfter(() -> books.save(key));

        assertThat(PROBES).hasValue(0);
        assertThat(database.queryLong("SELECT COUNT(*) FROM entries WHERE name = '" + key + "'"))
                .isOne();
    }

    @Test
    void anyOtherTransactionIsAskedAboutTwice() throws Exception {
        front.call(key, () -> books.save(key) + books.readApart());

        assertThat(PROBES).hasValue(2);
    }

    @Test
    void aRecoveryPointThatCommitsNothingAfterACheckedExceptionLeavesTheKeyFree() throws Exception {
        assertRunsAgainAfter(() -> books.failChecked(true));
    }

    @Test
    void soDoesOneWhoseExceptionIsNoReasonToRollBack() throws Exception {
        assertRunsAgainAfter(() -> books.failWithoutRollback(true));
    }

    @Test
    void soDoesATransactionThatOnlyReadsInsideARecoveryPointThatBeganNone() throws Exception {
        assertRunsAgainAfter(() -> books.around(() -> books.readThrough(true)));
    }

    private void assertRunsAgainAfter(Callable<String> work) throws Exception {
        assertThatThrownBy(() -> front.call(key, () -> {
                    work.call();
                    throw new ArithmeticException();
                }))
                .isInstanceOfAny(ArithmeticException.class, IOException.class);

        assertThat(front.call(key, () -> "again")).isEqualTo("again");
    }
}
