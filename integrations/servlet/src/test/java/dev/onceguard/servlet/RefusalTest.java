package dev.onceguard.servlet;

import static dev.onceguard.servlet.Dispatching.CREATED;
import static dev.onceguard.servlet.Request.post;
import static dev.onceguard.servlet.Writing.handler;
import static dev.onceguard.servlet.Writing.header;
import static dev.onceguard.servlet.Writing.status;
import static dev.onceguard.servlet.Writing.text;
import static org.assertj.core.api.Assertions.assertThat;

import dev.onceguard.ResultCodec;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;

/** What a client that is refused gets to see. */
class RefusalTest extends FilterFixture {

    @Test
    void retryAfterStartsAtOneSecondAndGrowsWithTheRunsAge() throws Exception {
        guard.lease(Duration.ofMinutes(1));
        List<String> waits = new ArrayList<>();
        whileItRuns(filter(), site -> {
            for (int seconds : List.of(0, 2, 4, 14, 35)) {
                store.advance(Duration.ofSeconds(seconds));
                waits.add(site.send(post()).header("Retry-After"));
            }
        });

        assertThat(waits).as("and never outlasts the lease").containsExactly("1", "1", "3", "10", "5");
    }

    @Test
    void theApplicationChoosesTheBodyAndNotTheStatus() throws Exception {
        ProblemFormat own = (problem, request) -> problem.status() + " " + problem.name() + " ü " + request.getMethod();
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

    @Test
    void anAnswerThatSaysWhenToComeBackIsNotStoredWhicheverStatusesAre() throws Exception {
        Site site = serve(filter().storeWhen(status -> status < 500), handler(status(423), header("Retry-After", "5")));
        site.send(post());

        assertThat(site.send(post()).replayed()).isFalse();
    }

    @Test
    void completeInRefusesAResultThatNoRetryCouldRead() throws Exception {
        Site site = serve((request, response) -> {
            try {
                IdempotencyFilter.reservation(request)
                        .orElseThrow()
                        .completeIn(store.joined(), ResultCodec.string(), "7");
            } catch (IllegalArgumentException e) {
                response.getWriter().print(e.getMessage());
            }
        });

        assertThat(List.of(site.send(post()).text(), site.send(post()).text()))
                .allSatisfy(text -> assertThat(text).contains("ResultCodec.response()"));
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
