package dev.onceguard.spring;

import static dev.onceguard.spring.App.replayed;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.net.URI;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.security.Principal;
import java.util.ArrayList;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.FutureTask;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.springframework.http.HttpStatus;
import org.springframework.http.ResponseEntity;
import org.springframework.web.bind.annotation.PathVariable;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.PutMapping;
import org.springframework.web.bind.annotation.RequestBody;
import org.springframework.web.bind.annotation.RequestParam;
import org.springframework.web.bind.annotation.ResponseStatus;
import org.springframework.web.bind.annotation.RestController;
import org.springframework.web.context.request.async.DeferredResult;
import org.springframework.web.multipart.MultipartFile;
import org.springframework.web.servlet.ModelAndView;

class ControllerTest {

    private static final AtomicInteger RUNS = new AtomicInteger();
    private static final BlockingQueue<DeferredResult<String>> DEFERRED = new LinkedBlockingQueue<>();
    private static final String TEN = "{\"item\":\"tea\",\"cents\":10}";
    private static App app;

    private final String key = UUID.randomUUID().toString();

    record Item(String item, int cents) {}

    @RestController
    static class Api {
        @PostMapping("/orders")
        @Idempotent
        ResponseEntity<String> place(@RequestBody Item item, Principal user) {
            int run = RUNS.incrementAndGet();
            return ResponseEntity.created(URI.create("/orders/" + run))
                    .body(user.getName() + " " + item.cents() + " "
                            + CurrentReservation.get().orElseThrow().attempt());
        }

        @PostMapping("/open/orders")
        @Idempotent
        int anonymous() {
            return RUNS.incrementAndGet();
        }

        @PutMapping("/open/tenants")
        @Idempotent(scope = "#request.getHeader('Tenant')", keyRequired = false, fingerprint = "null")
        int byTenant() {
            return RUNS.incrementAndGet();
        }

        @PostMapping("/plain")
        int plain() {
            return RUNS.incrementAndGet();
        }

        @PostMapping("/open/forward")
        ModelAndView forward() {
            return new ModelAndView("forward:/orders");
        }

        @PostMapping("/nothing")
        @ResponseStatus(HttpStatus.NO_CONTENT)
        @Idempotent
        void nothing() {
            RUNS.incrementAndGet();
        }

        @PostMapping("/later")
        @Idempotent
        DeferredResult<String> later() {
            DeferredResult<String> result = new DeferredResult<>();
            DEFERRED.add(result);
            return result;
        }

        @PostMapping("/uploads")
        @Idempotent
        long upload(@RequestParam MultipartFile file) {
            RUNS.incrementAndGet();
            return file.getSize();
        }

        @PostMapping("/open/items")
        @Idempotent(scope = "#item.item")
        int byArgument(@RequestBody Item item) {
            return RUNS.incrementAndGet();
        }

        @PostMapping("/items/{status}")
        @Idempotent(key = "#item.item")
        ResponseEntity<Item> byBody(@RequestBody Item item, @PathVariable int status) {
            return ResponseEntity.status(status)
                    .header("Set-Cookie", "a=b")
                    .eTag("\"" + RUNS.incrementAndGet() + "\"")
                    .body(item);
        }
    }

    @BeforeAll
    static void start() {
        app = new App(
                false,
                List.of(Api.class),
                "management.endpoints.web.exposure.include=*",
                "management.endpoint.health.show-details=always");
    }

    @AfterAll
    static void stop() {
        app.close();
    }

    @BeforeEach
    void reset() {
        RUNS.set(0);
    }

    @Test
    void aRetryIsReplayedHoweverItsJsonIsWrittenAndAnotherPayloadIsRefused() throws Exception {
        var first = app.post("/orders", "ann", key, TEN);
        var retry = app.post("/orders", "ann", key, "{ \"cents\": 10, \"item\": \"tea\" }");

        assertThat(List.of(first, retry)).allSatisfy(answer -> {
            assertThat(answer.statusCode()).isEqualTo(201);
            assertThat(answer.body()).isEqualTo("ann 10 1");
            assertThat(answer.headers().firstValue("Location")).hasValue("/orders/1");
        });
        assertThat(List.of(replayed(first), replayed(retry))).containsExactly(false, true);
        assertProblem(app.post("/orders", "ann", key, TEN.replace("10", "99")), 422, "payload-mismatch");
        assertThat(RUNS).hasValue(1);
    }

    @Test
    void twoUsersWithOneKeyEachGetTheirOwnAnswerAndAStrangerNone() throws Exception {
        for (int round = 0; round < 2; round++) {
            assertThat(app.post("/orders", "ann", key, TEN).body()).startsWith("ann");
            assertThat(app.post("/orders", "bob", key, TEN).body()).startsWith("bob");
        }
        assertThat(app.post("/orders", null, key, TEN).statusCode()).isEqualTo(401);
        assertProblem(app.post("/open/orders", null, key, TEN), 400, "missing-caller");
        assertThat(RUNS).hasValue(2);
    }

    @Test
    void onlyAnnotatedMethodsNeedAKeyEvenAfterAForward() throws Exception {
        assertProblem(app.post("/orders", "ann", null, TEN), 400, "missing-key");
        assertThat(app.post("/plain", "ann", null, TEN).body()).isEqualTo("1");
        assertThat(app.post("/plain", "ann", key, TEN).body()).isEqualTo("2");
        assertThat(app.post("/absent", "ann", null, TEN).statusCode()).isEqualTo(404);
        assertThat(app.post("/open/forward", "ann", key, TEN).statusCode()).isEqualTo(201);
        assertThat(replayed(app.post("/open/forward", "ann", key, TEN))).isTrue();
        assertThat(RUNS).hasValue(3);
    }

    @Test
    void scopeFingerprintAndOptionalKeysComeFromTheAnnotation() throws Exception {
        List<String> bodies = new ArrayList<>();
        for (String[] call : new String[][] {{"a", key}, {"a", key}, {"b", key}, {"a", null}, {"a", null}}) {
            bodies.add(App.send(App.request(app.port(), "/open/tenants", null, call[1], "")
                            .header("Tenant", call[0])
                            .PUT(HttpRequest.BodyPublishers.ofString("" + bodies.size())))
                    .body());
        }
        assertThat(bodies).containsExactly("1", "1", "2", "3", "4");
    }

    @Test
    void theHeaderIsReadAsTheFilterReadsItWhenTheScopeComesFromAnArgument() throws Exception {
        app.post("/open/items", null, key, TEN);

        assertThat(replayed(app.post("/open/items", null, key + ", " + key, TEN)))
                .isTrue();
        assertThat(replayed(App.send(App.request(app.port(), "/open/items", null, key, TEN)
                        .header("Idempotency-Key", '"' + key + '"'))))
                .isTrue();
        assertProblem(app.post("/open/items", null, key + ", other", TEN), 400, "invalid-key");
        assertThat(RUNS).hasValue(1);
    }

    @Test
    void noContentReplays() throws Exception {
        app.post("/nothing", "ann", key, "");
        var retry = app.post("/nothing", "ann", key, "");

        assertThat(retry.statusCode()).isEqualTo(204);
        assertThat(replayed(retry)).isTrue();
        assertThat(RUNS).hasValue(1);
    }

    @Test
    void aDeferredResultKeepsItsKeyUntilItIsSetAndActuatorShowsIt() throws Exception {
        FutureTask<HttpResponse<String>> first = new FutureTask<>(() -> app.post("/later", "ann", key, TEN));
        new Thread(first).start();
        DeferredResult<String> result = DEFERRED.take();

        assertProblem(app.post("/later", "ann", key, TEN), 409, "in-progress");
        assertThat(get("/actuator/onceguard")).contains(key, "IN_PROGRESS", "Api.later");
        assertThat(get("/actuator/health/onceguard")).contains("UP");
        assertThat(get("/actuator/metrics/onceguard.calls"))
                .contains("in_progress")
                .doesNotContain(key, "ann");
        assertThat(app.post("/actuator/onceguard", "ann", null, "{}").statusCode())
                .isEqualTo(405);
        result.setResult("done");

        assertThat(first.get().body()).isEqualTo("done");
        assertThat(app.post("/later", "ann", key, TEN).body()).isEqualTo("done");
        assertThat(DEFERRED).isEmpty();
    }

    @Test
    void anUploadIsComparedByItsParts() throws Exception {
        assertThat(upload("one", "abc").body()).isEqualTo("3");
        assertThat(replayed(upload("two", "abc"))).isTrue();
        assertProblem(upload("one", "abd"), 422, "payload-mismatch");
    }

    @Test
    void aKeyMayComeFromTheArguments() throws Exception {
        String item = TEN.replace("tea", key);
        var first = app.post("/items/201", "ann", null, item);
        var retry = app.post("/items/201", "ann", null, item);

        assertThat(replayed(retry)).isTrue();
        assertThat(retry.statusCode()).isEqualTo(201);
        assertThat(retry.body()).isEqualTo(first.body()).isEqualTo(item);
        assertThat(retry.headers().map())
                .containsEntry("ETag", List.of("\"1\""))
                .doesNotContainKey("Set-Cookie");
        assertProblem(app.post("/items/201", "ann", null, item.replace(":10", ":99")), 422, "payload-mismatch");
        assertThat(replayed(app.post("/items/201", "bob", null, item))).isFalse();
    }

    @Test
    void anAnswerThatAsksForARetryIsNotReplayedThereEither() throws Exception {
        for (int round = 0; round < 2; round++) {
            assertThat(app.post("/items/503", "ann", null, TEN.replace("tea", key))
                            .statusCode())
                    .isEqualTo(503);
        }
        assertThat(RUNS).hasValue(2);
    }

    @Test
    void aControllerThatIsCalledOutsideARequestRefusesToRunUnguarded() {
        assertThatThrownBy(() -> app.bean(Api.class).anonymous()).hasMessageContaining("is for HTTP requests");
    }

    private HttpResponse<String> upload(String boundary, String content) throws Exception {
        String body = "--" + boundary + "\r\nContent-Disposition: form-data; name=\"file\"; filename=\"a\"\r\n\r\n"
                + content + "\r\n--" + boundary + "--\r\n";
        return App.send(App.request(app.port(), "/uploads", "ann", key, body)
                .setHeader("Content-Type", "multipart/form-data; boundary=" + boundary));
    }

    private static String get(String path) throws Exception {
        return App.send(App.request(app.port(), path, "ann", null, "").GET()).body();
    }

    private static void assertProblem(HttpResponse<String> answer, int status, String type) {
        assertThat(answer.statusCode()).as(answer.body()).isEqualTo(status);
        assertThat(answer.body()).contains("urn:onceguard:" + type);
    }
}
