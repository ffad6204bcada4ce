package dev.onceguard.examples.http;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import org.eclipse.jetty.server.Server;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.DisabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

@DisabledOnOs(value = OS.WINDOWS, disabledReason = "The transcript is a POSIX shell's")
class PaymentsServerTest {

    private static final Path PAGE = Path.of(System.getProperty("onceguard.root"), "docs", "guides", "api.md");
    private static final Pattern ARGUMENTS_AND_OUTPUT =
            Pattern.compile("\\$ curl 127\\.0\\.0\\.1:8080/payments (.*?[^\\\\])\n(.*?)```", Pattern.DOTALL);

    private Server server;

    @BeforeEach
    void start() throws Exception {
        server = PaymentsServer.start(0);
        assumeTrue(!shell("command -v curl").isEmpty(), "curl is not installed");
    }

    @AfterEach
    void stop() throws Exception {
        server.stop();
    }

    @Test
    void transcriptInTheManualIsWhatTheServerAnswers() throws IOException {
        List<MatchResult> calls =
                ARGUMENTS_AND_OUTPUT.matcher(Files.readString(PAGE)).results().toList();

        assertThat(calls).hasSize(4);
        for (MatchResult call : calls) {
            assertThat(curl(call.group(1))).isEqualTo(call.group(2).strip());
        }
    }

    @Test
    void strangerIsRefusedBeforeTheFilter() throws IOException {
        assertThat(curl("-i -u demo:wrong -d '{}'")).startsWith("HTTP/1.1 401");
    }

    @ParameterizedTest
    @ValueSource(strings = {"", "{", "{\"cents\":1.5,\"currency\":\"EUR\"}", "{\"cents\":1}"})
    void badOrderIsToldWhatToSend(String body) throws IOException {
        assertThat(curl("-i -u demo:demo -H 'Idempotency-Key: k' -H 'Content-Type: application/json' -d '" + body
                        + "'"))
                .startsWith("HTTP/1.1 400")
                .contains("cents above 0");
    }

    private String curl(String arguments) throws IOException {
        return shell("curl -q -sS -m 30 --noproxy '*' " + server.getURI().resolve("/payments") + " " + arguments);
    }

    private static String shell(String command) throws IOException {
        Process process = new ProcessBuilder("sh", "-c", command)
                .redirectErrorStream(true)
                .start();
        return new String(process.getInputStream().readAllBytes(), UTF_8)
                .replace("\r", "")
                .strip();
    }
}
