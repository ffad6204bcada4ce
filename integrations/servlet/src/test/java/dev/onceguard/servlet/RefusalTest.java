package dev.onceguard.servlet;

import static dev.onceguard.httpcontract.Request.post;
import static dev.onceguard.servlet.Dispatching.CREATED;
import static org.assertj.core.api.Assertions.assertThat;

import dev.onceguard.http.ProblemFormat;
import dev.onceguard.httpcontract.Answer;
import dev.onceguard.httpcontract.Connection;
import dev.onceguard.httpcontract.WatchedStore;
import jakarta.servlet.http.HttpServletRequest;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;

/** What a client that is refused gets to see. */
class RefusalTest extends FilterFixture {

    @Test
    void theApplicationChoosesTheBodyAndNotTheStatus() throws Exception {
        ProblemFormat<HttpServletRequest> own =
                (problem, request) -> problem.status() + " " + problem.name() + " ü " + request.getMethod();
        whileItRuns(filter().problemFormat(own), site -> {
            Answer busy = site.send(post());

            assertThat(List.of(busy.status(), busy.header("Retry-After"), busy.header("Content-Type"), busy.text()))
                    .containsExactly(409, "1", "application/json", "409 in-progress ü POST");
            assertThat(site.send(post().without("Idempotency-Key")).text()).startsWith("400 missing-key");
        });
    }

    @Test
    void aFormatThatFailsLeavesTheStandardBody() throws Exception {
        Site site = serve(filter().problemFormat((problem, request) -> null), CREATED);

        assertProblem(site.send(post().without("Idempotency-Key")), 400, "missing-key");
    }

    private interface Retries {
        void send(Site site) throws Exception;
    }

    private void whileItRuns(IdempotencyFilter.Builder filter, Retries retries) throws Exception {
        CompletableFuture<Void> running = new CompletableFuture<>();
        CompletableFuture<Void> done = new CompletableFuture<>();
        Site site = serve(filter, (request, response) -> {
            running.complete(null);
            WatchedStore.await(done);
        });
        try (Connection first = site.open(post())) {
            WatchedStore.await(running);
            retries.send(site);
            done.complete(null);
            assertRan(first.answer());
        }
    }
}
