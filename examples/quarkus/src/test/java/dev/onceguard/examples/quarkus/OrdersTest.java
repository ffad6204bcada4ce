package dev.onceguard.examples.quarkus;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.quarkus.test.common.http.TestHTTPResource;
import io.quarkus.test.junit.QuarkusTest;
import jakarta.inject.Inject;
import jakarta.ws.rs.core.MediaType;
import java.net.Socket;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Base64;
import java.util.List;
import java.util.UUID;
import javax.sql.DataSource;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

@QuarkusTest
class OrdersTest {
    private final HttpClient client =
            HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build();
    private final String key = UUID.randomUUID().toString();

    @TestHTTPResource("/")
    URI root;

    @Inject
    DataSource pool;

    @Inject
    Probes probes;

    @BeforeEach
    void forgetRuns() {
        probes.runs.set(0);
    }

    @Test
    void aRetryGetsTheOrderThatWasPlaced() throws Exception {
        HttpResponse<String> first = order("ann");
        HttpResponse<String> retry = order("ann");

        assertThat(List.of(first.statusCode(), retry.statusCode())).containsOnly(201);
        assertThat(retry.headers().firstValue("Idempotent-Replayed")).hasValue("true");
        assertThat(orderIds()).containsExactly(first.body()).containsExactly(retry.body());
    }

    @Test
    void theRecordRollsBackWithTheOrderAndARetryPlacesIt() throws Exception {
        probes.rollBack.set(true);
        assertThat(order("ann").statusCode()).isEqualTo(500);
        assertThat(orderIds()).isEmpty();

        HttpResponse<String> retry = orderOnceFree();
        assertThat(retry.statusCode()).isEqualTo(201);
        assertThat(orderIds()).containsExactly(retry.body());
    }

    @Test
    void theRecordCommitsWithTheOrderThoughTheRequestThenFails() throws Exception {
        probes.loseAnswer.set(true);
        assertThat(order("ann").statusCode()).isEqualTo(500);

        HttpResponse<String> retry = orderOnceFree();
        assertThat(retry.headers().firstValue("Idempotent-Replayed")).hasValue("true");
        assertThat(orderIds()).containsExactly(retry.body());
    }

    @Test
    void rolesAreCheckedBeforeTheKeyIsLookedAt() throws Exception {
        assertThat(send("orders", "bob", "\"malformed", "text/plain", key).statusCode())
                .isEqualTo(403);
        assertThat(send("orders", "ann", "\"malformed", "text/plain", key).statusCode())
                .isEqualTo(400);
    }

    @Test
    void aSecureFieldStaysOutOfTheAnswerAndItsReplay() throws Exception {
        assertThat(List.of(probe("card").body(), probe("card").body())).containsOnly("{\"holder\":\"Ann\"}");
        assertThat(probes.runs).hasValue(1);
    }

    @Test
    void aResourceOnTheEventLoopIsRefusedWithItsRemedy() throws Exception {
        HttpResponse<String> answer = probe("loop");
        assertThat(answer.statusCode()).isEqualTo(500);
        assertThat(answer.body()).contains("@Blocking");
        assertThat(probes.runs).hasValue(0);
    }

    @Test
    void aBlockingResourceMayReadAFormAndAnswerLater() throws Exception {
        assertThat(List.of(probe("stage").body(), probe("stage").body())).containsOnly("Ann1");
    }

    @Test
    void aTimeoutKeepsTheKey() throws Exception {
        assertThat(probe("timeout").statusCode()).isEqualTo(503);
        assertThat(probe("timeout").statusCode()).isEqualTo(409);
    }

    @Test
    void aSuspendedRequestThatIsThrottledFreesTheKey() throws Exception {
        assertThat(List.of(probe("throttled").statusCode(), probe("throttled").statusCode()))
                .containsOnly(429);
    }

    @Test
    void aReplayPassesAPermissionThatDependsOnArgumentsAgain() throws Exception {
        assertThat(List.of(probe("account").body(), probe("account").body())).containsOnly("{\"holder\":\"Ann\"}");
        probes.revoked.set(true);
        assertThat(probe("account").statusCode()).isEqualTo(403);
        assertThat(probes.runs).hasValue(1);
    }

    @Test
    void anAnswerIsStoredThoughItsClientHasGone() throws Exception {
        for (String route : List.of("slow", "slow-stage", "slow-uni")) {
            forgetRuns();
            leaveAndRetry("probes/" + route, key + route);
        }
    }

    private void leaveAndRetry(String path, String key) throws Exception {
        try (Socket socket = new Socket(root.getHost(), root.getPort())) {
            String request = "POST /" + path + " HTTP/1.1\r\nHost: localhost\r\nAuthorization: " + login("ann")
                    + "\r\nIdempotency-Key: " + key + "\r\nContent-Type: text/plain\r\nContent-Length: 1\r\n\r\nx";
            socket.getOutputStream().write(request.getBytes(UTF_8));
            await().until(() -> probes.runs.get() == 1);
        }
        HttpResponse<String> retry = await().atMost(Duration.ofSeconds(5))
                .until(() -> send(path, "ann", key, "text/plain", "x"), answer -> answer.statusCode() != 409);
        assertThat(retry.body()).isEqualTo("paid");
        assertThat(probes.runs).hasValue(1);
    }

    private static String login(String user) {
        return "Basic " + Base64.getEncoder().encodeToString((user + ":" + user).getBytes(UTF_8));
    }

    private HttpResponse<String> order(String user) throws Exception {
        return send("orders", user, key, "text/plain", key);
    }

    /** Quarkus sends the 500 of an unmapped exception just before it tells of the request's end. */
    private HttpResponse<String> orderOnceFree() {
        return await().until(() -> order("ann"), answer -> answer.statusCode() != 409);
    }

    private HttpResponse<String> probe(String route) throws Exception {
        return send("probes/" + route, "ann", key, MediaType.APPLICATION_FORM_URLENCODED, "name=Ann");
    }

    private HttpResponse<String> send(String path, String user, String key, String type, String body) throws Exception {
        HttpRequest request = HttpRequest.newBuilder(root.resolve(path))
                .timeout(Duration.ofSeconds(10))
                .headers("Authorization", login(user), "Idempotency-Key", key, "Content-Type", type)
                .POST(HttpRequest.BodyPublishers.ofString(body))
                .build();
        return client.send(request, HttpResponse.BodyHandlers.ofString());
    }

    private List<String> orderIds() throws SQLException {
        try (Connection connection = pool.getConnection();
                PreparedStatement query = connection.prepareStatement("SELECT id FROM orders WHERE item = ?")) {
            query.setString(1, key);
            List<String> ids = new ArrayList<>();
            try (ResultSet rows = query.executeQuery()) {
                while (rows.next()) {
                    ids.add(rows.getString(1));
                }
            }
            return ids;
        }
    }
}
