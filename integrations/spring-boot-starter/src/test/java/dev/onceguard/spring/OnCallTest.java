package dev.onceguard.spring;

import static dev.onceguard.spring.OnCallApplication.BROKEN;
import static dev.onceguard.spring.OnCallApplication.CHARGES;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.fasterxml.jackson.databind.JsonNode;
import dev.onceguard.IdempotencyGuard;
import dev.onceguard.IdempotencyKey;
import dev.onceguard.IdempotencyRecord;
import dev.onceguard.IdempotencyScope;
import dev.onceguard.Outcome;
import dev.onceguard.PayloadFingerprint;
import dev.onceguard.ResultCodec;
import dev.onceguard.StoredResponse;
import dev.onceguard.json.JsonFingerprint;
import dev.onceguard.spring.OnCallApplication.Billing;
import dev.onceguard.spring.OnCallApplication.Declined;
import dev.onceguard.spring.OnCallApplication.Order;
import dev.onceguard.spring.internal.json.Json;
import dev.onceguard.store.RecordState;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.net.URLEncoder;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.TimeUnit;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import javax.management.ObjectName;
import javax.sql.DataSource;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.boot.test.system.CapturedOutput;
import org.springframework.boot.test.system.OutputCaptureExtension;
import org.springframework.http.MediaType;
import org.springframework.http.ResponseEntity;
import org.springframework.security.oauth2.jwt.Jwt;
import org.springframework.security.oauth2.server.resource.authentication.JwtAuthenticationToken;

/** The endpoint, and the commands of docs/guides/on-call.md, against a running application with encrypted records. */
@ExtendWith(OutputCaptureExtension.class)
class OnCallTest {

    private static final Path ROOT = Path.of(System.getProperty("onceguard.root"));
    private static final String ORDER = "{\"id\":1,\"cents\":450}";
    private static final String SEVEN = "{\"id\":7,\"cents\":450}";

    private static App app;
    private static App byDefault;
    private static Billing billing;
    private static IdempotencyGuard guard;

    private final String key = UUID.randomUUID().toString();

    @BeforeAll
    static void start() {
        byDefault = start("on-call-default", "onceguard.namespace=billing");
        app = start(
                "on-call",
                "onceguard.actuator.writes-enabled=true",
                "onceguard.actuator.results-enabled=true",
                "logging.level.dev.onceguard.spring.internal.actuate=info");
        billing = app.bean(Billing.class);
        guard = app.bean(IdempotencyGuard.class);
    }

    private static App start(String domain, String... properties) {
        Stream<String> common = Stream.of(
                "onceguard.encryption.keys=" + EncryptionTest.OLD,
                "management.endpoints.web.exposure.include=onceguard,env,configprops",
                "spring.jmx.enabled=true",
                "spring.jmx.default-domain=" + domain,
                "management.endpoints.jmx.exposure.include=onceguard");
        return new App(
                false,
                OnCallApplication.BEANS,
                Stream.concat(common, Stream.of(properties)).toArray(String[]::new));
    }

    @AfterAll
    static void stop() {
        app.close();
        byDefault.close();
    }

    @Test
    void theManualsCommandsFindAndCloseAStuckPayment(CapturedOutput log) throws Exception {
        String id = stuckPayment("order-1");
        int charges = CHARGES.size();
        List<MatchResult> commands = blocks("```sh\\R(.*?)```\\s*```json\\R(.*?)```");
        assertThat(commands).hasSameSizeAs(blocks("```sh")).hasSize(7);

        assertThat(run(commands.get(0), id).at("/records/0/downstreamKey").asText())
                .isEqualTo(CHARGES.get(charges - 1));
        assertThat(run(commands.get(6), id).at("/unfinished/0/id").asText()).isEqualTo(id);
        for (MatchResult command : commands.subList(1, 4)) {
            run(command, id);
        }
        HttpResponse<String> retry = app.post("/orders", "ann", "order-1", ORDER);
        assertThat(List.of(retry.statusCode(), retry.body(), App.replayed(retry)))
                .containsExactly(200, SEVEN, true);
        assertThat(retry.headers().firstValue("Content-Type")).hasValue("application/json");
        assertThat(CHARGES).hasSize(charges);

        run(commands.get(4), id);
        run(commands.get(5), id);
        assertThat(app.post("/orders", "ann", "order-1", ORDER).body()).isEqualTo(ORDER);
        assertThat(log.getOut())
                .contains("resolved record " + id, "forgotten record " + id, "result of record " + id)
                .doesNotContain("cents");
    }

    @Test
    void soDoItsJavaCalls() throws Exception {
        String source = Files.readString(
                ROOT.resolve("integrations/spring-boot-starter/src/test/java/dev/onceguard/spring/OnCallTest.java"));
        assertThat(blocks("```java\\R(.*?)```"))
                .isNotEmpty()
                .allSatisfy(block -> assertThat(source).containsIgnoringWhitespaces(block.group(1)));
        String id = stuckPayment("order-1");

        IdempotencyScope scope = IdempotencyScope.of("ann", "Orders.place");
        IdempotencyKey key = IdempotencyKey.of("order-1");
        IdempotencyRecord record = guard.find(scope, key).orElseThrow();
        boolean answered = record.state() == RecordState.COMPLETED;
        Map<String, String> stepsSoFar = record.steps();
        String keyAtProvider = record.downstreamKey("charge");

        assertThat(List.of(answered, stepsSoFar.size(), keyAtProvider))
                .containsExactly(false, 1, CHARGES.get(CHARGES.size() - 1));
        refund(id);
        HttpResponse<String> retry = app.post("/orders", "ann", "order-1", ORDER);
        assertThat(retry.statusCode() + " " + retry.body()).isEqualTo("402 Refunded");
    }

    private static void refund(String id) {
        IdempotencyRecord record = guard.findById(id).orElseThrow();
        StoredResponse refunded = StoredResponse.of(402, Map.of(), "Refunded".getBytes(UTF_8));
        guard.resolve(record.scope(), record.key(), ResultCodec.response(), refunded);
    }

    /** Each test starts with no unfinished work, and with the manual's key free. */
    @AfterEach
    void forgetWhatIsLeft() {
        guard.unfinished(Duration.ZERO, 100).forEach(left -> guard.forget(left.scope(), left.key()));
        guard.forget(IdempotencyScope.of("ann", "Orders.place"), IdempotencyKey.of("order-1"));
    }

    @ParameterizedTest
    @ValueSource(strings = {"a/b;c=d,e", " ../%2F+&#? ", "ключ 🔑\n\u0000\\\"", "{x}"})
    void aCallerAndAKeyMayHaveAnyCharacters(String text) throws Exception {
        billing.bill(text, text);

        assertThat(find(app, text, text).findValuesAsText("key")).containsExactly(text);
    }

    @Test
    void aStuckPaymentIsFoundBehindAHundredPlainFailures() throws Exception {
        IntStream.range(0, 100).forEach(i -> stick(() -> billing.count(key + i)));
        String id = stuckPayment(key);
        try {
            assertThat(send(app, "GET", "", "")).doesNotContain(id);

            assertThat(send(app, "GET", "?stage=half_done", "")).contains(id).doesNotContain("Billing.count");
            assertThat(jmx("on-call", "unfinishedAt", "HALF_DONE")).contains(id);
            assertThat(send(app, "GET", "?stage=stuck", "")).startsWith("400").contains("half_done");
            assertThat(send(app, "GET", "?stage=failed&key=" + key, "")).startsWith("400");
        } finally {
            forgetWhatIsLeft();
        }
    }

    @Test
    void oneKeyIsFoundUnderEveryNameAndForNoOtherCaller() throws Exception {
        app.post("/orders", "ann", key, ORDER);
        billing.count(key);
        billing.bill("bob", key);
        billing.on(key);
        byDefault.bean(Billing.class).count(key);

        assertThat(find(app, "ann", key).findValuesAsText("operation"))
                .containsExactly("Billing.count", "Orders.place");
        assertThat(find(app, "ann", key).findValuesAsText("writes")).containsOnly("ANSWERED");
        assertThat(find(app, "onceguard.message", key).findValuesAsText("operation"))
                .containsExactly("Billing.on");
        assertThat(find(byDefault, "ann", key).findValue("scope"))
                .hasToString("[\"ann\",\"Billing.count\",\"billing\"]");
        assertThat(find(app, "eve", key)).isEmpty();
    }

    @Test
    void eachIssuersRecordIsFoundAndResolvedAndNoBlockPassesForOne() throws Exception {
        billing.bill(admin("first"), "another key");
        List<String> issuers = List.of("a", "b", "c", "d", "e", "f", "g");
        issuers.forEach(issuer -> stick(() -> billing.bill(admin(issuer), key)));

        JsonNode found = find(app, "admin", key);
        assertThat(found.findValuesAsText("state")).hasSameSizeAs(issuers).containsOnly("FAILED");
        for (String id : found.findValuesAsText("id")) {
            assertThat(resolve(id, Map.of("value", SEVEN))).startsWith("200");
        }
        assertThat(issuers).map(issuer -> billing.bill(admin(issuer), key)).containsOnly(new Order(7, 450));
    }

    @Test
    void aMethodsRetryGetsTheResolvedValue() throws Exception {
        stick(() -> billing.judge(key).join());
        stick(() -> billing.fetch(key));
        stick(() -> billing.on(key));
        String verdict = idOf("ann", "Billing.judge");

        assertThat(resolve(verdict, Map.of("value", "{\"reference\":\"r\"}"))).contains("400", "Paid", "Declined");
        resolve(verdict, Map.of("value", "{\"reference\":\"r\"}", "type", "Declined"));
        resolve(idOf("ann", "Billing.fetch"), Map.of("status", 201, "body", SEVEN));
        assertThat(resolve(idOf("onceguard.message", "Billing.on"), Map.of("value", "1")))
                .contains("400", "returns nothing");
        assertThat(resolve(idOf("onceguard.message", "Billing.on"), Map.of())).contains("200", "COMPLETED");

        assertThat(billing.judge(key).join()).isEqualTo(new Declined("r"));
        assertThat(billing.fetch(key))
                .isEqualTo(ResponseEntity.status(201)
                        .contentType(MediaType.APPLICATION_JSON)
                        .body(new Order(7, 450)));
        assertThat(send(app, "GET", "/" + verdict + "?result=true", "")).contains("reference");
    }

    @Test
    void aControllersRecordThatHoldsAValueReplaysTheResolvedBody() throws Exception {
        IdempotencyScope scope = IdempotencyScope.of("ann", "Orders.byArgument");
        // As the first release took it.
        PayloadFingerprint released =
                PayloadFingerprint.of("arguments").and(JsonFingerprint.create().of(Json.PLAIN.writeValueAsBytes(key)));
        stick(() -> guard.run(scope, IdempotencyKey.of(key), released, ResultCodec.string(), reservation -> {
            throw new IllegalStateException();
        }));
        String id = idOf("ann", "Orders.byArgument");

        assertThat(resolve(id, Map.of("status", 200, "body", "[]"))).contains("400", "could not read");
        resolve(id, Map.of("status", 200, "body", SEVEN));

        assertThat(app.post("/orders/" + key, "ann", null, "{}").body()).isEqualTo(SEVEN);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
                    Orders.place  | {}                                                  | status
                    Orders.place  | {"value":"1"}                                       | HTTP response
                    Orders.place  | {"status":"ok","body":""}                           | 200 to 599
                    Orders.place  | {"status":503,"body":""}                            | final
                    Orders.place  | {"status":200,"bdy":"1"}                            | body
                    Orders.place  | {"status":204,"body":"1"}                           | no body
                    Orders.place  | {"status":200,"body":"{} x"}                        | not JSON
                    Orders.place  | {"status":200,"body":{"id":7}}                      | flat JSON
                    Orders.place  | {"status":200,"body":"x","contentType":"text"}      | media type
                    Orders.place  | {"status":303,"body":"","location":"/a\\r\\nX: 1"} | ASCII
                    Billing.bill  | {}                                                  | Give value
                    Billing.bill  | {"status":200,"body":"{}"}                          | Give value
                    Billing.bill  | {"value":"[]"}                                      | cannot read
                    Billing.bill  | {"value":"{\\"idd\\":7,\\"id\\":0,\\"cents\\":1}"} | not what was given
                    Billing.count | {"value":"null"}                                    | Give value,not what was given
                    Billing.count | {"value":"1.5"}                                     | not what was given
                    Billing.fetch | {"status":200,"body":"[]"}                          | could not read
                    """)
    void anAnswerThatRetriesCouldNotReplayChangesNothing(String name, String json, String reasons) throws Exception {
        stuckPayment(key);
        stick(() -> billing.bill("ann", key));
        stick(() -> billing.count(key));
        stick(() -> billing.fetch(key));
        String id = idOf("ann", name);

        assertThat(send(app, "POST", "/" + id, json)).startsWith("400").containsAnyOf(reasons.split(",", -1));
        assertThat(send(app, "GET", "/" + id, "")).contains("FAILED", "\"attempt\":1");
    }

    @Test
    void aRunningACompletedAndAStrangersRecordAreNotResolved() throws Exception {
        IdempotencyScope scope = IdempotencyScope.of("ann", "Billing.count");
        guard.run(scope, IdempotencyKey.of(key), PayloadFingerprint.none(), ResultCodec.string(), reservation -> {
            String id = idOf("ann", "Billing.count");
            assertThat(resolve(id, Map.of("value", "2"))).contains("409", "lease is running");
            assertThat(send(app, "DELETE", "/" + id, "")).contains("409", "lease is running");
            return "1";
        });
        assertThat(resolve(idOf("ann", "Billing.count"), Map.of("value", "2"))).contains("409", "has completed");

        for (IdempotencyScope other : List.of(
                IdempotencyScope.of("ann", "Billing.count", "shipping"), IdempotencyScope.of("ann", "by hand"))) {
            ((Outcome.Started) guard.begin(other, IdempotencyKey.of(key), PayloadFingerprint.none()))
                    .reservation()
                    .close();
            String id = guard.find(other, IdempotencyKey.of(key)).orElseThrow().id();
            assertThat(resolve(id, Map.of("value", "2"))).contains("409", "guard.resolve");
        }
        assertThat(send(app, "GET", "?caller=ann&operation=by+hand&key=" + key, ""))
                .contains("FAILED");
    }

    @Test
    void aBadQuestionIsToldWhatIsWrong() throws Exception {
        String registration = guard.find(
                        IdempotencyScope.of("onceguard.names", "Billing.count"), IdempotencyKey.of("owner-1"))
                .orElseThrow()
                .id();

        assertThat(send(app, "GET", "/order-1", "")).contains("400", "64 hex digits");
        assertThat(send(app, "GET", "/" + "0".repeat(64), "")).contains("404", "No record");
        assertThat(send(app, "GET", "?key=k", "")).contains("400", "both caller and key");
        assertThat(send(app, "GET", "?caller=ann&key=", "")).contains("400", "key");
        assertThat(send(app, "GET", "/" + stuckPayment(key) + "?result=true", ""))
                .contains("409", "not completed");
        assertThat(send(app, "DELETE", "/" + registration, "")).contains("404", "bookkeeping");
    }

    @Test
    void byDefaultNothingIsWrittenAndNoResultOrKeyIsShown() throws Exception {
        byDefault.bean(Billing.class).bill("ann", key);
        billing.bill("ann", key);
        String id = find(byDefault, "ann", key).findValue("id").asText();

        assertThat(send(byDefault, "POST", "/" + id, "{}")).contains("403", "writes-enabled");
        assertThat(send(byDefault, "DELETE", "/" + id, "")).contains("403", "writes-enabled");
        assertThatThrownBy(() -> jmx("on-call-default", "forget", id)).hasMessageContaining("writes-enabled");
        assertThatThrownBy(() -> jmx("on-call-default", "resolve", id, "1")).hasMessageContaining("writes-enabled");
        assertThat(send(byDefault, "GET", "/" + id + "?result=true", "")).contains("403", "results-enabled");
        assertThat(send(byDefault, "GET", "/" + id, "")).contains("COMPLETED");
        assertThat(send(app, "GET", "/" + idOf("ann", "Billing.bill"), "")).doesNotContain("987654321");
        for (String page : List.of("env", "configprops")) {
            assertThat(App.send(App.request(byDefault.port(), "/actuator/" + page, "ann", null, "")
                                    .GET())
                            .body())
                    .contains("encryption")
                    .doesNotContain(EncryptionTest.OLD);
        }
    }

    @Test
    void aConsoleDoesTheSameOverJmx() throws Exception {
        stick(() -> billing.count(key));
        String id = idOf("ann", "Billing.count");

        assertThat(jmx("on-call", "unfinished")).contains(id);
        assertThat(jmx("on-call", "find", "ann", key, "", "")).contains(id);
        assertThat(jmx("on-call", "resolve", id, "5", "", "", "", "", "")).contains("COMPLETED");
        assertThat(billing.count(key)).isEqualTo(5);
        assertThat(jmx("on-call", "show", id, "", "true")).contains("value=5");
        jmx("on-call", "forget", id);
        assertThat(billing.count(key)).isEqualTo(1);
    }

    @Test
    void noStepOrResponseReachesTheTableInTheClear() throws Exception {
        stuckPayment(key);
        app.post("/orders", "bob", key, ORDER);

        assertThat(EncryptionTest.results(app.bean(DataSource.class)))
                .contains("Payments.charge")
                .doesNotContain("card-4242", "cents", "application/json");
        assertThat(app.post("/orders", "ann", key, ORDER).body()).isEqualTo(ORDER);
    }

    private static String stuckPayment(String key) throws Exception {
        BROKEN.set(true);
        try {
            assertThat(app.post("/orders", "ann", key, ORDER).statusCode()).isEqualTo(500);
        } finally {
            BROKEN.set(false);
        }
        return guard.find(IdempotencyScope.of("ann", "Orders.place"), IdempotencyKey.of(key))
                .orElseThrow()
                .id();
    }

    private static void stick(Runnable call) {
        BROKEN.set(true);
        try {
            assertThatThrownBy(call::run).isInstanceOf(RuntimeException.class);
        } finally {
            BROKEN.set(false);
        }
    }

    private String idOf(String caller, String name) {
        return guard.find(IdempotencyScope.of(caller, name), IdempotencyKey.of(key))
                .orElseThrow()
                .id();
    }

    private static JwtAuthenticationToken admin(String issuer) {
        return new JwtAuthenticationToken(Jwt.withTokenValue("token")
                .header("alg", "RS256")
                .subject("admin")
                .issuer(issuer)
                .build());
    }

    private static JsonNode find(App app, String caller, String key) throws Exception {
        String query = "?caller=" + URLEncoder.encode(caller, UTF_8) + "&key=" + URLEncoder.encode(key, UTF_8);
        return Json.PLAIN
                .readTree(send(app, "GET", query, "").replaceFirst("^200 ", ""))
                .required("records");
    }

    private static String resolve(String id, Map<String, ?> answer) throws Exception {
        return send(app, "POST", "/" + id, Json.PLAIN.writeValueAsString(answer));
    }

    private static String send(App app, String method, String rest, String json) throws Exception {
        HttpResponse<String> response = App.send(App.request(app.port(), "/actuator/onceguard" + rest, "ops", null, "")
                .method(method, HttpRequest.BodyPublishers.ofString(json)));
        return response.statusCode() + " " + response.body();
    }

    private static String jmx(String domain, String operation, String... arguments) throws Exception {
        return String.valueOf(ManagementFactory.getPlatformMBeanServer()
                .invoke(
                        new ObjectName(domain + ":type=Endpoint,name=Onceguard"),
                        operation,
                        arguments,
                        Stream.of(arguments).map(each -> String.class.getName()).toArray(String[]::new)));
    }

    private static List<MatchResult> blocks(String pattern) throws IOException {
        return Pattern.compile(pattern, Pattern.DOTALL)
                .matcher(Files.readString(ROOT.resolve("docs/guides/on-call.md")))
                .results()
                .toList();
    }

    /** Runs a command of the manual, and compares its output with the block that follows it. */
    private static JsonNode run(MatchResult command, String id) throws Exception {
        ProcessBuilder shell =
                new ProcessBuilder("sh", "-c", command.group(1)).redirectError(ProcessBuilder.Redirect.DISCARD);
        shell.environment()
                .putAll(Map.of(
                        "URL",
                        "http://127.0.0.1:" + app.port() + "/actuator/onceguard",
                        "LOGIN",
                        "ops:secret",
                        "ID",
                        id,
                        "no_proxy",
                        "127.0.0.1"));
        Process curl = shell.start();
        try {
            assertThat(curl.waitFor(60, TimeUnit.SECONDS)).isTrue();
            JsonNode output = Json.PLAIN.readTree(curl.getInputStream().readAllBytes());
            assertThat(shows(Json.PLAIN.readTree(command.group(2)), output))
                    .as("%s printed %s", command.group(1), output)
                    .isTrue();
            return output;
        } finally {
            curl.destroyForcibly();
        }
    }

    /** The manual may leave fields out, and shorten a text with an ellipsis. */
    private static boolean shows(JsonNode manual, JsonNode output) {
        if (manual.isObject()) {
            return manual.properties().stream()
                    .allMatch(wanted -> output.properties().stream()
                            .anyMatch(field -> fits(wanted.getKey(), field.getKey())
                                    && shows(wanted.getValue(), field.getValue())));
        }
        return manual.isArray()
                ? manual.size() == output.size()
                        && IntStream.range(0, manual.size()).allMatch(i -> shows(manual.get(i), output.get(i)))
                : fits(manual.asText(), output.asText());
    }

    private static boolean fits(String shortened, String text) {
        return text.matches(Pattern.quote(shortened).replace("…", "\\E.*\\Q"));
    }
}
