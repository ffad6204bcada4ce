package dev.onceguard.spring;

import static org.assertj.core.api.Assertions.assertThat;

import dev.onceguard.spring.OrderDesk.Fault;
import dev.onceguard.testservers.ChildJvm;
import dev.onceguard.testservers.Database;
import dev.onceguard.testservers.TestDatabase;
import java.net.http.HttpResponse;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.FutureTask;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.springframework.jdbc.core.JdbcTemplate;

/** An application is killed in the middle of a request, and another gets the retry. */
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
        "/orders/, HANG_BEFORE_COMMIT",
        "/orders/, HANG_AFTER_COMMIT",
        "/method/, HANG_BEFORE_COMMIT",
        "/method/, HANG_AFTER_COMMIT"
    })
    void oneOrderIsLeftAndTheRetryGetsIt(String path, Fault moment) throws Exception {
        String key = UUID.randomUUID().toString();
        try (ChildJvm doomed = ChildJvm.start(OrderDesk.class, database.url(), moment.name())) {
            int port = Integer.parseInt(doomed.awaitLine("port ").substring(5));
            new Thread(new FutureTask<>(() -> App.send(App.request(port, path + key, "ann", key, "")))).start();
            doomed.awaitLine("hanging");
            doomed.kill();
        }

        HttpResponse<String> retry = survivor.post(path + key, "ann", key, "");

        assertThat(survivor.bean(JdbcTemplate.class)
                        .queryForList("SELECT id FROM orders WHERE name = ?", String.class, key))
                .containsExactly(retry.body());
        assertThat(retry.statusCode()).isEqualTo(path.equals("/orders/") ? 201 : 200);
        assertThat(App.replayed(retry)).isEqualTo(moment == Fault.HANG_AFTER_COMMIT);
    }
}
