package dev.onceguard.spring;

import static dev.onceguard.spring.App.replayed;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.annotation.JsonView;
import dev.onceguard.OperationInProgressException;
import dev.onceguard.PayloadMismatchException;
import dev.onceguard.http.ProblemFormat;
import dev.onceguard.store.Claim;
import dev.onceguard.store.IdempotencyStore;
import dev.onceguard.store.Ownership;
import dev.onceguard.store.RecordId;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import jakarta.validation.Valid;
import jakarta.validation.constraints.Max;
import jakarta.validation.constraints.Positive;
import java.io.IOException;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Base64;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.UUID;
import java.util.concurrent.Callable;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.Stream;
import org.aspectj.lang.ProceedingJoinPoint;
import org.aspectj.lang.annotation.AfterReturning;
import org.aspectj.lang.annotation.Around;
import org.aspectj.lang.annotation.Aspect;
import org.aspectj.lang.annotation.Before;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.aop.framework.ProxyFactory;
import org.springframework.boot.web.servlet.FilterRegistrationBean;
import org.springframework.context.annotation.Bean;
import org.springframework.http.HttpStatus;
import org.springframework.http.ResponseEntity;
import org.springframework.security.access.AccessDeniedException;
import org.springframework.security.access.prepost.PreAuthorize;
import org.springframework.security.config.annotation.method.configuration.EnableMethodSecurity;
import org.springframework.test.web.servlet.MockMvc;
import org.springframework.test.web.servlet.request.MockMvcRequestBuilders;
import org.springframework.test.web.servlet.setup.MockMvcBuilders;
import org.springframework.transaction.annotation.Transactional;
import org.springframework.validation.annotation.Validated;
import org.springframework.web.bind.annotation.CookieValue;
import org.springframework.web.bind.annotation.ExceptionHandler;
import org.springframework.web.bind.annotation.PathVariable;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RequestBody;
import org.springframework.web.bind.annotation.RequestHeader;
import org.springframework.web.bind.annotation.RequestParam;
import org.springframework.web.bind.annotation.RestController;
import org.springframework.web.bind.annotation.RestControllerAdvice;
import org.springframework.web.context.WebApplicationContext;
import org.springframework.web.context.request.RequestContextHolder;
import org.springframework.web.context.request.ServletRequestAttributes;
import org.springframework.web.context.request.async.DeferredResult;
import org.springframework.web.context.request.async.WebAsyncTask;
import org.springframework.web.server.ResponseStatusException;
import org.springframework.web.servlet.HandlerInterceptor;
import org.springframework.web.servlet.config.annotation.InterceptorRegistry;
import org.springframework.web.servlet.config.annotation.WebMvcConfigurer;

/** Controllers whose keys come from the header and from their arguments, in one application with settings of its own. */
class RequestsTest {

    /** The ids, fingerprints and results that the first release stored for /typed, /declared, /untyped and /wrapped. */
    private static final String RELEASED = """
            CVfJMegMQUc0Yixw8mHKRQzKQl2KNA80Ig8DvErTmIU= W0g/FgF4qDLaaixqv6uECg2/zMEGz/kxzU44F+5xyLU= AXsiaWQiOiJvbGQiLCJjZW50cyI6NDUwfQ==
            QlNfM1OGkRxuwXBs5uQnIHL34CX0NCNsmpxPy17vyak= yX/NA3XM0PpYQbynsnCmdgMK3gTBeI5hldpYK3FJ/pc= AQAAAAMBAMgAAAABNAAAACQAAAAMQ29udGVudC1UeXBlAAAAEGFwcGxpY2F0aW9uL2pzb24=
            SPu3OYstQCPDOmVUA5AUQMPaVKSeFDCDQcroShn/zZo= W0g/FgF4qDLaaixqv6uECg2/zMEGz/kxzU44F+5xyLU= AQAAAAMBAMkAAAAYeyJpZCI6Im9sZCIsImNlbnRzIjo0NTB9AAAADAAAAANSdW4AAAABMg==
            Xz9PzVEieTei9Nc2FSQJueB97HSVrG//c0sAsjLqQUM= W0g/FgF4qDLaaixqv6uECg2/zMEGz/kxzU44F+5xyLU= AXsiZGF0YSI6eyJpZCI6Im9sZCIsImNlbnRzIjo0NTB9fQ==
            """;

    private static final String OLD_ORDER = "{\"id\":\"old\",\"cents\":450}";
    private static final AtomicInteger RUNS = new AtomicInteger();
    private static final List<String> SEEN = new CopyOnWriteArrayList<>();
    private static final Map<String, CompletableFuture<String>> WORK = new ConcurrentHashMap<>();
    private static volatile boolean permitted;

    @AutoClose
    private static App app;

    private final String key = UUID.randomUUID().toString();

    interface Shown {}

    interface Hidden {}

    record Order(
            @JsonView(Shown.class) String id,
            @JsonView(Hidden.class) @Positive int cents) {}

    record Envelope(@JsonView(Shown.class) Object data) {}

    @RestController
    static class Answers {
        @PostMapping("/untyped")
        @JsonView(Shown.class)
        @Idempotent(key = "#order.id")
        ResponseEntity<?> untyped(@RequestBody Order order) {
            return ResponseEntity.status(201)
                    .header("Run", "" + RUNS.incrementAndGet())
                    .body(order);
        }

        @PostMapping("/wrapped")
        @JsonView(Shown.class)
        @Idempotent(key = "#order.id")
        Envelope wrapped(@RequestBody Order order) {
            RUNS.incrementAndGet();
            return new Envelope(order);
        }

        @PostMapping("/typed")
        @JsonView(Shown.class)
        @Idempotent(key = "#order.id")
        Order typed(@RequestBody Order order) {
            RUNS.incrementAndGet();
            return order;
        }

        @PostMapping("/written")
        @Idempotent(key = "#order.id")
        void written(@RequestBody Order order, HttpServletResponse response) throws IOException {
            response.getWriter().print("run " + RUNS.incrementAndGet());
        }

        @PostMapping("/eventually")
        @Idempotent(key = "#order.id")
        Callable<String> eventually(@RequestBody Order order) {
            return () -> "run " + RUNS.incrementAndGet();
        }

        @PostMapping("/tenant")
        @Idempotent(scope = "#request.getAttribute('tenant')")
        int byTenant() {
            return RUNS.incrementAndGet();
        }

        @PostMapping("/declared")
        @Idempotent
        int declared(
                @RequestHeader(name = "${account-header:Account}", required = false) String account,
                @RequestHeader(required = false) String traceparent,
                @CookieValue(required = false) String basket,
                @CookieValue(name = "SESSION", required = false) String session) {
            return RUNS.incrementAndGet();
        }

        @PostMapping("/all-headers")
        @Idempotent
        int allHeaders(@RequestHeader Map<String, String> headers) {
            return RUNS.incrementAndGet();
        }

        @PostMapping("/header/status/{status}")
        @Transactional
        @Idempotent
        ResponseEntity<Integer> status(@PathVariable int status) {
            return ResponseEntity.status(status).body(RUNS.incrementAndGet());
        }

        @PostMapping("/argument/status/{status}")
        @Transactional
        @Idempotent(fingerprint = "#status")
        ResponseEntity<Integer> statusByArgument(@PathVariable int status) {
            return status(status);
        }
    }

    @RestController
    static class Caller {
        private final Answers answers;

        Caller(Answers answers) {
            this.answers = answers;
        }

        @PostMapping("/busy/{age}")
        void busy(@PathVariable int age) {
            throw new OperationInProgressException(Duration.ofSeconds(30), Duration.ofSeconds(age));
        }

        @PostMapping("/indirect")
        String indirect(@RequestBody Order order) {
            return answers.typed(order).id();
        }
    }

    @RestController
    @Validated
    static class Checked {
        @PostMapping("/header/checked")
        @PreAuthorize("#order.cents() != 13 && @rules.permits()")
        @Idempotent
        int byHeader(@Valid @RequestBody Order order, @RequestParam(defaultValue = "0") @Max(9) int tip) {
            return RUNS.incrementAndGet();
        }

        @PostMapping("/argument/checked")
        @PreAuthorize("#order.cents() != 13 && @rules.permits()")
        @Idempotent(key = "#order.id")
        int byArgument(@Valid @RequestBody Order order, @RequestParam(defaultValue = "0") @Max(9) int tip) {
            return RUNS.incrementAndGet();
        }
    }

    @RestController
    static class Advised {
        @PostMapping("/header/before")
        @Idempotent
        int beforeByHeader(@RequestBody Order order) {
            return RUNS.incrementAndGet();
        }

        @PostMapping("/argument/before")
        @Idempotent(key = "#order.id")
        int beforeByArgument(@RequestBody Order order) {
            return RUNS.incrementAndGet();
        }

        @PostMapping("/header/around")
        @Idempotent
        int aroundByHeader(@RequestBody Order order) {
            return RUNS.incrementAndGet();
        }

        @PostMapping("/argument/around")
        @Idempotent(key = "#order.id")
        int around(@RequestBody Order order) {
            return RUNS.incrementAndGet();
        }
    }

    @Aspect
    static class Aspects {
        @Before(value = "execution(* *..RequestsTest.Advised.before*(..)) && args(order)", argNames = "order")
        public void before(Order order) {
            if (!permitted && order.cents() > 0) {
                throw new AccessDeniedException("No");
            }
        }

        @Around("execution(* *..RequestsTest.Advised.around*(..))")
        public Object around(ProceedingJoinPoint call) {
            if (!permitted) {
                throw new ResponseStatusException(HttpStatus.FORBIDDEN);
            }
            try {
                return call.proceed();
            } catch (Throwable e) {
                SEEN.add("fallback");
                return -1;
            }
        }

        @AfterReturning("execution(* *..RequestsTest.Advised.*(..))")
        public void audit() {
            SEEN.add("audit");
        }
    }

    @RestController
    static class Slow {
        @PostMapping("/callable")
        @Idempotent
        Callable<String> callable() {
            // join() goes on through the timeout's interrupt, as a blocking call of a provider does.
            return started()::join;
        }

        @PostMapping("/own-answer")
        @Idempotent(key = "#order.id")
        WebAsyncTask<Object> ownAnswer(@RequestBody Order order) {
            WebAsyncTask<Object> task = new WebAsyncTask<>(started()::join);
            task.onTimeout(() -> ResponseEntity.status(503).body("Too slow"));
            return task;
        }

        @PostMapping("/future")
        @Idempotent
        CompletableFuture<String> future() {
            return started();
        }

        @PostMapping("/deferred")
        @Idempotent
        DeferredResult<String> deferred() {
            DeferredResult<String> result = new DeferredResult<>();
            var unused = started().thenAccept(result::setResult);
            return result;
        }

        private static CompletableFuture<String> started() {
            return WORK.putIfAbsent(keyOf(), new CompletableFuture<>()) == null
                    ? WORK.get(keyOf())
                    : CompletableFuture.completedFuture("again");
        }

        private static String keyOf() {
            return ((ServletRequestAttributes) RequestContextHolder.currentRequestAttributes())
                    .getRequest()
                    .getHeader("Idempotency-Key");
        }
    }

    @RestControllerAdvice(assignableTypes = Advised.class)
    static class Named {
        @ExceptionHandler
        ResponseEntity<String> mismatch(PayloadMismatchException e) {
            return ResponseEntity.status(422).body("named");
        }
    }

    @RestControllerAdvice(assignableTypes = Answers.class)
    static class CatchAll {
        @ExceptionHandler
        ResponseEntity<String> anything(Exception e) {
            return ResponseEntity.internalServerError().body("sorry");
        }
    }

    public static class Rights {
        public boolean permits() {
            return permitted;
        }
    }

    @RestController
    interface Api {
        @PostMapping("/behind-jdk-proxy")
        String place(@RequestBody Order order);
    }

    static class Implementation implements Api {
        @Override
        @Idempotent(key = "#order.id")
        public String place(Order order) {
            return "run " + RUNS.incrementAndGet();
        }
    }

    @EnableMethodSecurity
    static class Settings implements WebMvcConfigurer {
        @Bean
        Api behindJdkProxy() {
            return (Api) new ProxyFactory(new Implementation()).getProxy();
        }

        @Bean
        Rights rules() {
            return new Rights();
        }

        @Bean
        ProblemFormat<HttpServletRequest> problems() {
            return (problem, request) -> "own " + problem.name();
        }

        @Override
        public void addInterceptors(InterceptorRegistry interceptors) {
            interceptors
                    .addInterceptor(new HandlerInterceptor() {
                        @Override
                        public boolean preHandle(
                                HttpServletRequest request, HttpServletResponse response, Object handler) {
                            SEEN.add("interceptor");
                            request.setAttribute("tenant", request.getHeader("Tenant"));
                            response.setStatus(request.getHeader("Tenant") == null ? 404 : 200);
                            return request.getHeader("Tenant") != null;
                        }
                    })
                    .addPathPatterns("/tenant");
        }
    }

    @BeforeAll
    static void start() {
        app = new App(
                false,
                List.of(
                        Answers.class,
                        Caller.class,
                        Checked.class,
                        Advised.class,
                        Aspects.class,
                        Slow.class,
                        Named.class,
                        CatchAll.class,
                        Settings.class),
                "spring.mvc.async.request-timeout=300ms",
                "spring.task.execution.pool.core-size=16",
                "onceguard.lease=8s",
                "onceguard.http.max-request-size=1KB",
                "onceguard.http.also-stored=501",
                "onceguard.http.not-stored=404");
        RELEASED.lines().forEach(RequestsTest::store);
    }

    @BeforeEach
    void reset() {
        RUNS.set(0);
        SEEN.clear();
        permitted = true;
    }

    @ParameterizedTest
    @ValueSource(strings = {"/untyped", "/wrapped", "/written", "/eventually", "/behind-jdk-proxy"})
    void aReplayIsTheFirstResponseWhenTheKeyIsInTheBody(String path) throws Exception {
        var first = app.post(path, "ann", null, order(450));
        var replay = app.post(path, "ann", null, order(450) + " ".repeat(2000));

        assertThat(replayed(replay)).isTrue();
        assertThat(replay.body()).isEqualTo(first.body()).doesNotContain("cents");
        assertThat(replay.statusCode()).isEqualTo(first.statusCode()).isLessThan(300);
        for (String header : List.of("Run", "Content-Type")) {
            assertThat(replay.headers().allValues(header))
                    .isEqualTo(first.headers().allValues(header));
        }
        assertThat(RUNS).hasValue(1);
    }

    @Test
    void mockMvcReplaysAnAsynchronousAnswer() throws Exception {
        MockMvc mvc = MockMvcBuilders.webAppContextSetup((WebApplicationContext) app.context)
                .addFilters(app.context
                        .getBean("onceguardFilter", FilterRegistrationBean.class)
                        .getFilter())
                .build();
        var request = MockMvcRequestBuilders.post("/eventually")
                .contentType("application/json")
                .content(order(450))
                .principal(() -> "ann");

        var first = mvc.perform(
                MockMvcRequestBuilders.asyncDispatch(mvc.perform(request).andReturn()));

        for (var answer : List.of(first, mvc.perform(request))) {
            assertThat(answer.andReturn().getResponse().getContentAsString()).isEqualTo("run 1");
        }
    }

    @Test
    void aValueThatTheFirstReleaseStoredIsRenderedAgain() throws Exception {
        var replay = app.post("/typed", "ann", null, OLD_ORDER);

        assertThat(replay.body()).isEqualTo("{\"id\":\"old\"}");
        assertThat(replayed(replay)).isTrue();
        assertThat(app.post("/typed", "ann", null, OLD_ORDER.replace("450", "451"))
                        .statusCode())
                .isEqualTo(422);
        assertThat(RUNS).hasValue(0);
    }

    @ParameterizedTest
    @ValueSource(strings = {"/untyped", "/wrapped"})
    void unlessItsViewCouldNotHideAnythingInIt(String path) throws Exception {
        assertThat(app.post(path, "ann", null, OLD_ORDER).body()).isEqualTo("own result-unavailable");
        assertThat(RUNS).hasValue(0);
    }

    @Test
    void aResponseOfTheFirstReleaseMatchesAlthoughItsHeaderAndItsTextCountNow() {
        var replay = send(App.request(app.port(), "/declared", "ann", "old", "[1]")
                .setHeader("Content-Type", "text/plain")
                .header("Account", "a"));

        assertThat(replay.body()).isEqualTo("4");
    }

    @Test
    void aCallFromAnotherControllerIsGuardedByItsValue() throws Exception {
        assertThat(List.of(post("/indirect", 450).body(), post("/indirect", 450).body()))
                .containsOnly(key);
        assertThat(post("/typed", 450).body()).contains(key);
        assertThat(RUNS).hasValue(1);
    }

    @Test
    void interceptorsRunOncePerRequestAndBeforeTheClaim() throws Exception {
        assertThat(send("/tenant").statusCode()).isEqualTo(404);

        assertThat(Stream.of("a", "b", "a")
                        .map(tenant -> send("/tenant", "Tenant", tenant).body()))
                .containsExactly("1", "2", "1");
        assertThat(SEEN).hasSize(4);
    }

    @ParameterizedTest
    @ValueSource(strings = {"/header/checked", "/argument/checked"})
    void aRequestThatNeverReachedItsMethodLeavesItsKeyFree(String path) throws Exception {
        assertThat(post(path, -1).statusCode()).isEqualTo(400);
        assertThat(app.post(path, "ann", key, "{").statusCode()).isEqualTo(400);
        assertThat(post(path, 13).statusCode()).isEqualTo(403);
        assertThat(post(path + "?tip=10", 450).statusCode()).isEqualTo(500);

        assertThat(List.of(post(path, 450).body(), post(path, 450).body())).containsOnly("1");
    }

    @ParameterizedTest
    @ValueSource(
            strings = {"/argument/checked", "/header/before", "/argument/before", "/header/around", "/argument/around"})
    void whatGuardsTheMethodGuardsItsReplay(String path) throws Exception {
        post(path, 450);
        SEEN.clear();

        permitted = false;
        assertThat(post(path, 450).statusCode()).isEqualTo(403);
        permitted = true;
        assertThat(post(path, 450).body()).isEqualTo("1");
        assertThat(SEEN).isEmpty();
    }

    @Test
    void aStrangerIsNotToldThatAKeyIsInUse() throws Exception {
        post("/argument/checked", 450);

        assertThat(post("/argument/checked", 13).statusCode()).isEqualTo(403);
    }

    @ParameterizedTest
    @CsvSource({
        "/declared, Account, a, b, 422",
        "/declared, Cookie, basket=a, basket=b, 422",
        "/declared, Cookie, SESSION=a, SESSION=b, 200",
        "/declared, traceparent, a, b, 200",
        "/declared, Undeclared, a, b, 200",
        "/all-headers, Account, a, b, 422",
        "/all-headers, X-Retry-Count, 1, 2, 200"
    })
    void aDeclaredHeaderCountsUnlessItBelongsToOneAttempt(
            String path, String header, String first, String second, int status) {
        send(path, header, first);

        assertThat(send(path, header, second).statusCode()).isEqualTo(status);
        assertThat(send(path).statusCode()).isEqualTo(status);
        assertThat(send(path, header, first).body()).isEqualTo("1");
    }

    @Test
    void aHeaderThatTheFirstRequestLackedIsAMismatch() {
        send("/declared");

        assertThat(send("/declared", "Account", "a").statusCode()).isEqualTo(422);
    }

    @Test
    void textThatLooksLikeJsonIsComparedAsText() throws Exception {
        List<Integer> statuses = new ArrayList<>();
        for (String body : List.of("[1]", "[ 1 ]", "[1]")) {
            statuses.add(App.send(App.request(app.port(), "/declared", "ann", key, body)
                            .setHeader("Content-Type", "text/plain"))
                    .statusCode());
        }

        assertThat(statuses).containsExactly(200, 422, 200);
    }

    @ParameterizedTest
    @ValueSource(strings = {"/header", "/argument"})
    void refusalsHaveTheApplicationsBodyUnlessAHandlerNamesThem(String kind) throws Exception {
        post(kind + "/status/200", 1);
        post(kind + "/before", 1);

        var pastTheCatchAll = post(kind + "/status/201", 1);

        assertThat(List.of(pastTheCatchAll.statusCode(), pastTheCatchAll.body()))
                .containsExactly(422, "own payload-mismatch");
        assertThat(post(kind + "/before", 2).body()).isEqualTo("named");
    }

    @Test
    void soHaveTheFiltersOwn() throws Exception {
        assertThat(app.post("/declared", "ann", key, " ".repeat(2000)).body()).isEqualTo("own body-too-large");
    }

    @ParameterizedTest
    @CsvSource({"/header/status/404, 2", "/argument/status/404, 2", "/header/status/501, 1", "/argument/status/501, 1"})
    void theApplicationChoosesWhichStatusesAreStored(String path, String answer) throws Exception {
        post(path, 1);

        assertThat(post(path, 1).body()).isEqualTo(answer);
    }

    @Test
    void aGuardsExceptionFromAServiceSaysToComeBackSoonAtFirst() throws Exception {
        assertThat(Stream.of("/busy/0", "/busy/8")
                        .map(path ->
                                send(path).headers().firstValue("Retry-After").orElseThrow()))
                .containsExactly("1", "4");
    }

    /** All at once, since Tomcat looks for timeouts once a second. */
    @Test
    void workThatOutlivesItsRequestKeepsItsKeyAndOnlyItsFailureFreesIt() {
        Map<String, Integer> afterwards = Map.of(
                "/callable?succeeds", 410,
                "/callable?fails", 200,
                "/own-answer?succeeds", 410,
                "/own-answer?fails", 200,
                "/future?succeeds", 410,
                "/future?fails", 200,
                "/future?is-cancelled", 410,
                "/deferred?succeeds", 410);
        // In order, so the one that is waited for only half a lease is asked first.
        Map<String, CompletableFuture<HttpResponse<String>>> firsts =
                new TreeMap<>(Comparator.comparing((String path) -> !path.startsWith("/deferred"))
                        .thenComparing(path -> path));
        afterwards
                .keySet()
                .forEach(path -> firsts.put(
                        path, CompletableFuture.supplyAsync(() -> slow(path), task -> new Thread(task).start())));

        firsts.forEach((path, first) -> {
            assertThat(first.join().statusCode()).as(path).isEqualTo(503);
            assertThat(slow(path).statusCode()).as(path).isEqualTo(409);
        });
        WORK.forEach((path, work) -> {
            if (path.endsWith("succeeds")) {
                work.complete("done");
            } else {
                work.completeExceptionally(
                        path.endsWith("fails") ? new IllegalStateException() : new CancellationException());
            }
        });

        afterwards.forEach(
                (path, status) -> assertThat(statusOnceOver(path)).as(path).isEqualTo(status));
    }

    private int statusOnceOver(String path) {
        for (int i = 0; i < 300; i++) {
            int status = slow(path).statusCode();
            if (status != 409) {
                return status;
            }
            LockSupport.parkNanos(100_000_000);
        }
        return 409;
    }

    private HttpResponse<String> slow(String path) {
        return send(App.request(app.port(), path, "ann", path, "{\"id\":\"" + path + "\",\"cents\":1}"));
    }

    private static void store(String line) {
        List<byte[]> fields =
                Stream.of(line.split(" ")).map(Base64.getDecoder()::decode).toList();
        Ownership owner = Ownership.of(RecordId.of(fields.get(0)), 1, Duration.ofHours(1), Duration.ofHours(1));
        IdempotencyStore store = app.bean(IdempotencyStore.class);
        store.claim(Claim.of(owner, new byte[] {0, 0, 0, 1, 'a'}, "old".getBytes(UTF_8), fields.get(1)));
        store.complete(owner, fields.get(2));
    }

    private String order(int cents) {
        return "{\"id\":\"" + key + "\",\"cents\":" + cents + "}";
    }

    private HttpResponse<String> post(String path, int cents) throws Exception {
        return app.post(path, "ann", key, order(cents));
    }

    private HttpResponse<String> send(String path, String... headers) {
        HttpRequest.Builder request = App.request(app.port(), path, "ann", key, "");
        return send(headers.length == 0 ? request : request.headers(headers));
    }

    private static HttpResponse<String> send(HttpRequest.Builder request) {
        try {
            return App.send(request);
        } catch (Exception e) {
            throw new IllegalStateException(e);
        }
    }
}
