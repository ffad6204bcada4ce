package dev.onceguard.spring;

import static org.assertj.core.api.Assertions.assertThat;
import static org.springframework.test.web.servlet.request.MockMvcRequestBuilders.post;

import dev.onceguard.InvalidKeyException;
import jakarta.servlet.Filter;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.Callable;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.springframework.boot.web.servlet.FilterRegistrationBean;
import org.springframework.http.ResponseEntity;
import org.springframework.http.converter.HttpMessageNotWritableException;
import org.springframework.test.web.servlet.MockMvc;
import org.springframework.test.web.servlet.setup.MockMvcBuilders;
import org.springframework.transaction.annotation.Propagation;
import org.springframework.transaction.annotation.Transactional;
import org.springframework.web.bind.annotation.ExceptionHandler;
import org.springframework.web.bind.annotation.PathVariable;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RequestBody;
import org.springframework.web.bind.annotation.RestController;
import org.springframework.web.bind.annotation.RestControllerAdvice;
import org.springframework.web.context.WebApplicationContext;

/** What a client is told by an application that has exception handlers of its own. */
class AnswersTest {

    private static final AtomicInteger RUNS = new AtomicInteger();
    private static App app;

    private final String key = UUID.randomUUID().toString();

    @RestController
    static class Api {
        @PostMapping("/by-header/{status}")
        @Idempotent
        ResponseEntity<String> byHeader(@PathVariable int status) {
            return ResponseEntity.status(status).header("Retry-After", "5").body("run " + RUNS.incrementAndGet());
        }

        @PostMapping("/by-argument/{status}")
        @Idempotent(fingerprint = "#body")
        ResponseEntity<String> byArgument(@PathVariable int status, @RequestBody String body) {
            return byHeader(status);
        }

        @PostMapping("/unwritable/{status}")
        @Idempotent
        ResponseEntity<Unwritable> unwritable(@PathVariable int status) {
            return ResponseEntity.status(status).body(new Unwritable(RUNS.incrementAndGet()));
        }

        @PostMapping("/unwritable-later/{status}")
        @Idempotent
        Callable<ResponseEntity<Unwritable>> unwritableLater(@PathVariable int status) {
            return () -> unwritable(status);
        }

        /** As a RestClient does when it cannot write its request. */
        @PostMapping("/cannot-call")
        @Idempotent
        String cannotCall() {
            throw new HttpMessageNotWritableException("run " + RUNS.incrementAndGet());
        }

        @PostMapping("/cannot-call-later")
        @Idempotent
        Callable<String> cannotCallLater() {
            return this::cannotCall;
        }

        @PostMapping("/half-written")
        @Idempotent
        void halfWritten(HttpServletResponse response) throws IOException {
            response.getOutputStream().print("run " + RUNS.incrementAndGet());
            throw new IOException();
        }

        @PostMapping("/half-written-and-rolled-back")
        @Idempotent
        @Transactional
        public void halfWrittenAndRolledBack(HttpServletResponse response) throws IOException {
            halfWritten(response);
        }

        @PostMapping("/unwritable-without-transaction")
        @Idempotent
        @Transactional(propagation = Propagation.NOT_SUPPORTED)
        public Unwritable unwritableWithoutTransaction() {
            return new Unwritable(RUNS.incrementAndGet());
        }
    }

    record Unwritable(int run) {
        @Override
        public int run() {
            throw new IllegalStateException("It cannot be written");
        }
    }

    @RestControllerAdvice
    static class Errors {
        @ExceptionHandler
        ResponseEntity<String> anything(Exception e) {
            return ResponseEntity.internalServerError().body("sorry");
        }

        @ExceptionHandler
        ResponseEntity<String> invalidKey(InvalidKeyException e) {
            return ResponseEntity.badRequest().body("our own words");
        }
    }

    @BeforeAll
    static void start() {
        app = new App(false, List.of(Api.class, Errors.class));
    }

    @AfterAll
    static void stop() {
        app.close();
    }

    @BeforeEach
    void reset() {
        RUNS.set(0);
    }

    @ParameterizedTest
    @CsvSource({"/by-header/423, 2", "/by-argument/423, 2", "/by-header/202, 1", "/by-argument/202, 1"})
    void aRefusalThatSaysWhenToComeBackIsNotStored(String path, int runs) throws Exception {
        app.post(path, "ann", key, "1");

        assertThat(app.post(path, "ann", key, "1").body()).isEqualTo("run " + runs);
    }

    @ParameterizedTest
    @CsvSource({
        "/unwritable/201, 410, 1",
        "/unwritable-later/201, 410, 1",
        "/unwritable-without-transaction, 410, 1",
        "/half-written, 410, 1",
        "/unwritable/503, 500, 2",
        "/cannot-call, 500, 2",
        "/cannot-call-later, 500, 2",
        "/half-written-and-rolled-back, 500, 2"
    })
    void workWhoseValueCannotBeWrittenRunsAgainOnlyIfItHadFailed(String path, int retry, int runs) throws Exception {
        assertThat(app.post(path, "ann", key, "1").statusCode()).isEqualTo(500);

        assertThat(app.post(path, "ann", key, "1").statusCode()).isEqualTo(retry);
        assertThat(RUNS).hasValue(runs);
    }

    @Test
    void aCatchAllHandlerLeavesTheGuardsStatusAlone() throws Exception {
        app.post("/by-argument/201", "ann", key, "1");

        assertThat(app.post("/by-argument/201", "ann", key, "2").statusCode()).isEqualTo(422);
    }

    @Test
    void aHandlerThatNamesTheExceptionGetsIt() throws Exception {
        assertThat(app.post("/by-argument/201", "ann", null, "1").body()).isEqualTo("our own words");
    }

    @Test
    void mockMvcRunsAndReplays() throws Exception {
        Filter guard = app.context
                .getBean("onceguardFilter", FilterRegistrationBean.class)
                .getFilter();
        MockMvc mvc = MockMvcBuilders.webAppContextSetup((WebApplicationContext) app.context)
                .addFilters(guard)
                .build();

        for (int i = 0; i < 2; i++) {
            var response = mvc.perform(post("/by-header/201")
                            .header("Idempotency-Key", key)
                            .principal(() -> "ann"))
                    .andReturn()
                    .getResponse();

            assertThat(response.getContentAsString()).isEqualTo("run 1");
        }
    }
}
