package dev.onceguard.examples.live;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import dev.onceguard.testservers.BrowserPrograms;
import java.io.BufferedReader;
import java.io.IOException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Base64;
import java.util.List;
import java.util.Map;

/** Headless Chromium, driven over chromedriver's HTTP protocol. */
final class Browser implements AutoCloseable {

    private static final ObjectMapper JSON = new ObjectMapper();
    private static final String STARTED = "started successfully on port ";

    private final HttpClient http =
            HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build();
    private final Process driver;
    private String session;

    Browser(Path profile) throws Exception {
        Path chromium = BrowserPrograms.find("chromium");
        driver = new ProcessBuilder(BrowserPrograms.find("chromedriver").toString(), "--port=0")
                .redirectError(ProcessBuilder.Redirect.DISCARD)
                .start();
        try {
            session = "http://127.0.0.1:" + portOf(driver.inputReader(StandardCharsets.UTF_8)) + "/session";
            Map<String, ?> options = Map.of("binary", chromium.toString(), "args", flags(profile));
            JsonNode created =
                    post("", Map.of("capabilities", Map.of("alwaysMatch", Map.of("goog:chromeOptions", options))));
            session += "/" + created.get("sessionId").asText();
        } catch (Exception | AssertionError e) {
            close();
            throw e;
        }
    }

    private static String portOf(BufferedReader output) {
        String line = output.lines()
                .filter(each -> each.contains(STARTED))
                .findFirst()
                .orElseThrow();
        return line.substring(line.indexOf(STARTED)).replaceAll("\\D", "");
    }

    private static List<String> flags(Path profile) {
        List<String> flags = new ArrayList<>(List.of(
                "--headless",
                "--disable-gpu",
                "--disable-quic",
                "--no-first-run",
                "--disable-background-networking",
                "--disable-component-update",
                "--disable-sync",
                "--disable-dev-shm-usage",
                "--user-data-dir=" + profile));
        if (System.getProperty("user.name").equals("root")) {
            flags.add("--no-sandbox"); // Chromium refuses root otherwise.
        }
        return flags;
    }

    void open(String address) throws Exception {
        post("/url", Map.of("url", address));
        await("body[aria-busy=false]");
    }

    /** Returns when the page has drawn the answer. */
    void click(String selector) throws Exception {
        JsonNode element = post("/element", Map.of("using", "css selector", "value", selector));
        post("/element/" + element.elements().next().asText() + "/click", Map.of());
        await("body[aria-busy=false]");
    }

    /** Fails after the driver's 30 seconds for a script. */
    void await(String selector) throws Exception {
        String script = "const [selector, done] = arguments;"
                + " (function look() { document.querySelector(selector) ? done() : setTimeout(look, 10); })();";
        post("/execute/async", Map.of("script", script, "args", List.of(selector)));
    }

    /** The text of each visible match. */
    List<String> texts(String selector) throws Exception {
        String script = "return [...document.querySelectorAll(arguments[0])].filter(each => each.checkVisibility())"
                + ".map(each => each.innerText.replace(/\\s+/g, ' ').trim())";
        return JSON.readerForListOf(String.class)
                .readValue(post("/execute/sync", Map.of("script", script, "args", List.of(selector))));
    }

    void resize(int width, int height) throws Exception {
        devTools(
                "Emulation.setDeviceMetricsOverride",
                Map.of("width", width, "height", height, "deviceScaleFactor", 1, "mobile", false));
    }

    boolean scrollsSideways() throws Exception {
        String script = "return document.documentElement.scrollWidth > innerWidth";
        return post("/execute/sync", Map.of("script", script, "args", List.of()))
                .asBoolean();
    }

    void screenshot(Path file) throws Exception {
        String png = devTools("Page.captureScreenshot", Map.of()).get("data").asText();
        Files.write(file, Base64.getDecoder().decode(png));
    }

    private JsonNode devTools(String command, Map<String, ?> parameters) throws Exception {
        return post("/goog/cdp/execute", Map.of("cmd", command, "params", parameters));
    }

    private JsonNode post(String path, Map<String, ?> body) throws IOException, InterruptedException {
        HttpRequest request = HttpRequest.newBuilder(URI.create(session + path))
                .timeout(Duration.ofMinutes(1))
                .POST(HttpRequest.BodyPublishers.ofString(JSON.writeValueAsString(body)))
                .build();
        HttpResponse<String> response = http.send(request, HttpResponse.BodyHandlers.ofString());
        assertThat(response.statusCode())
                .as("%s %s: %s", path, body, response.body())
                .isEqualTo(200);
        return JSON.readTree(response.body()).get("value");
    }

    @Override
    public void close() {
        driver.descendants().toList().forEach(ProcessHandle::destroyForcibly);
        driver.destroyForcibly().onExit().join();
    }
}
