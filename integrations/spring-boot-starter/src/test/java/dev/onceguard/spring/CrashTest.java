package dev.onceguard.spring;

import static org.assertj.core.api.Assertions.assertThat;

import dev.onceguard.spring.OrderDesk.Fault;
import dev.onceguard.testservers.ChildJvm;
import dev.onceguard.testservers.Database;
import dev.onceguard.testservers.TestDatabase;
import dev.onceguard.testservers.Threads;
import java.net.http.HttpResponse;
import java.util.List;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.springframework.jdbc.core.JdbcTemplate;

/** An application is killed in the middle of its requests, and another gets the retries. */
class CrashTest {

    private static TestDatabase database;
    private static App survivor;

    @BeforeAll
    static void start() {
        database = Database.MYSQL_9.create();
        database.execute(OrderDesk.TABLE);
        survivor = new App(
                false,
                List.of(OrderDesk.class),
                "spring.datasource.url=" + database.url(),
                "onceguard.jdbc.initialize-schema=always",
                "onceguard.wait-for-result=30s");
        try (ChildJvm doomed = ChildJvm.start(OrderDesk.class, database.url())) {
            int port = Integer.parseInt(doomed.awaitLine("port ").substring(5));
            for (String path : List.of("orders", "method", "bean", "service")) {
                for (Fault moment : List.of(Fault.HANG_BEFORE_COMMIT, Fault.HANG_AFTER_COMMIT)) {
                    doomed.send(moment.name());
                    doomed.awaitLine("ready");
                    var unused = Threads.start(() -> post(port, path, moment));
                    doomed.awaitLine("hanging");
                }
            }
            doomed.kill();
        }
    }

    @AfterAll
    static void stop() {
        if (survivor != null) {
            survivor.close();
            database.close();
        }
    }

    @ParameterizedTest
    @CsvSource({
        "orders, HANG_BEFORE_COMMIT, 201, false",
        "orders, HANG_AFTER_COMMIT, 201, true",
        "method, HANG_BEFORE_COMMIT, 200, false",
        "method, HANG_AFTER_COMMIT, 200, true",
        "bean, HANG_BEFORE_COMMIT, 200, false",
        "bean, HANG_AFTER_COMMIT, 200, false",
        "service, HANG_BEFORE_COMMIT, 200, false"
    })
    void oneOrderIsLeftAndTheRetryGetsIt(String path, Fault moment, int status, boolean replayed) throws Exception {
        HttpResponse<String> retry = post(survivor.port(), path, moment);

        assertThat(orders(path + moment)).containsExactly(retry.body());
        assertThat(retry.statusCode()).isEqualTo(status);
        assertThat(App.replayed(retry)).isEqualTo(replayed);
    }

    @Test
    void aServicesCommitWithNoRecoveryPointStopsTheRetry() throws Exception {
        assertThat(post(survivor.port(), "service", Fault.HANG_AFTER_COMMIT).statusCode())
                .isEqualTo(410);
        assertThat(orders("service" + Fault.HANG_AFTER_COMMIT)).hasSize(1);
    }

    private static HttpResponse<String> post(int port, String path, Fault moment) throws Exception {
        String key = path + moment;
        return App.send(App.request(port, "/" + path + "/" + key, "ann", key, ""));
    }

    private static List<String> orders(String name) {
        return survivor.bean(JdbcTemplate.class)
                .queryForList("SELECT id FROM orders WHERE name = ?", String.class, name);
    }
}
