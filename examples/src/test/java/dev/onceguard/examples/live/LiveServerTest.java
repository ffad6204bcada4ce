package dev.onceguard.examples.live;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import dev.onceguard.testservers.Database;
import dev.onceguard.testservers.TestDatabase;
import java.io.IOException;
import java.net.Socket;
import java.net.URI;
import org.junit.jupiter.api.Test;

class LiveServerTest {

    @Test
    void racesEndTheSameOnMySqlAndLeaveOnlyTheUsersTables() throws Exception {
        try (TestDatabase database = Database.MYSQL_9.create()) {
            database.execute("CREATE TABLE events AS SELECT 7 AS id");
            try (LiveServer server = LiveServer.start(database.url(), 0)) {
                JsonNode blocked = steps(server, "upsert", 4).at("/upsert/steps/3");
                assertThat(blocked.get("status").asText()).isEqualTo("RUNNING");
                assertThat(blocked.get("waited").asBoolean()).isTrue();
                assertThat(post(server, "/reset?upsert").at("/upsert/steps").size())
                        .isZero();

                JsonNode races = steps(server, "check,upsert,guard", 12);

                assertThat(races.findValuesAsText("finished")).containsExactly("true", "true", "true");
                assertThat(races.findValues("rows")).extracting(JsonNode::size).containsExactly(2, 1, 1);
                assertThat(database.queryLong("SELECT COUNT(*) FROM onceguard_live_unindexed"))
                        .isEqualTo(2);
                assertThat(races.get("upsert").findValuesAsText("result")).containsSubsequence("INSERTED", "UNCHANGED");
                assertThat(races.get("guard").findValuesAsText("result"))
                        .containsSubsequence(
                                "In progress: come back later", "Ran: ticket sold by A", "Replayed: ticket sold by A");
            }
            assertThat(database.queryLong(
                            "SELECT COUNT(*) FROM information_schema.tables WHERE table_schema = DATABASE()"))
                    .isEqualTo(1);
            assertThat(database.queryLong("SELECT id FROM events")).isEqualTo(7);
        }
    }

    @Test
    void onlyAPostFromThePageItselfTakesAStep() throws Exception {
        try (LiveServer server = LiveServer.start("", 0)) {
            String host = URI.create(server.address()).getAuthority();
            String own = "Host: " + host + "\r\nOrigin: " + server.address();

            assertThat(send(server, "GET /step?check", own)).startsWith("HTTP/1.1 404");
            assertThat(send(server, "POST /step?check,other", own)).startsWith("HTTP/1.1 400");
            assertThat(send(server, "POST /step?check", "Host: " + host)).startsWith("HTTP/1.1 403");
            assertThat(send(server, "POST /step?check", "Host: " + host + "\r\nOrigin: http://other.invalid"))
                    .startsWith("HTTP/1.1 403");
            assertThat(send(server, "GET /state", "Host: other.invalid")).startsWith("HTTP/1.1 403");
            assertThat(post(server, "/step?check").at("/check/steps").size()).isEqualTo(1);
        }
    }

    private static JsonNode steps(LiveServer server, String races, int count) throws IOException {
        for (int i = 1; i < count; i++) {
            post(server, "/step?" + races);
        }
        return post(server, "/step?" + races);
    }

    private static JsonNode post(LiveServer server, String path) throws IOException {
        String host = URI.create(server.address()).getAuthority();
        String reply = send(server, "POST " + path, "Host: " + host + "\r\nOrigin: " + server.address());
        assertThat(reply).startsWith("HTTP/1.1 200");
        return new ObjectMapper()
                .readTree(reply.substring(reply.indexOf("\r\n\r\n")))
                .get("races");
    }

    /** On a socket, because the JDK's client does not let a caller choose the Host. */
    private static String send(LiveServer server, String request, String headers) throws IOException {
        URI address = URI.create(server.address());
        try (Socket socket = new Socket(address.getHost(), address.getPort())) {
            socket.setSoTimeout(60_000);
            socket.getOutputStream()
                    .write((request + " HTTP/1.1\r\n" + headers + "\r\nConnection: close\r\n\r\n").getBytes(UTF_8));
            return new String(socket.getInputStream().readAllBytes(), UTF_8);
        }
    }
}
