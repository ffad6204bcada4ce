package dev.onceguard.servlet;

import static dev.onceguard.httpcontract.Request.post;
import static dev.onceguard.servlet.Dispatching.CREATED;
import static dev.onceguard.servlet.Dispatching.all;
import static dev.onceguard.servlet.Dispatching.later;
import static dev.onceguard.servlet.Writing.FLUSH;
import static dev.onceguard.servlet.Writing.LARGE;
import static dev.onceguard.servlet.Writing.bytes;
import static dev.onceguard.servlet.Writing.handler;
import static dev.onceguard.servlet.Writing.length;
import static dev.onceguard.servlet.Writing.text;
import static org.assertj.core.api.Assertions.assertThat;

import dev.onceguard.httpcontract.Answer;
import dev.onceguard.httpcontract.Connection;
import dev.onceguard.httpcontract.Request;
import dev.onceguard.httpcontract.WatchedStore;
import jakarta.servlet.AsyncContext;
import jakarta.servlet.http.HttpServletResponse;
import jakarta.servlet.http.HttpServletResponseWrapper;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.RepeatedTest;
import org.junit.jupiter.api.Test;

/** Slow handlers and clients that vanish, while a response is on its way. */
class TroubleTest extends FilterFixture {
    private static final Handler LONG_ANSWER = handler(bytes(LARGE), FLUSH, bytes(LARGE), FLUSH, bytes("end"));

    private final CompletableFuture<Void> paused = new CompletableFuture<>();
    private final CompletableFuture<Void> resumed = new CompletableFuture<>();
    private final Handler pauseOnce = (request, response) -> {
        if (paused.complete(null)) {
            WatchedStore.await(resumed);
        }
    };

    @Test
    void theKeyIsInProgressUntilAsyncWorkEnds() throws Exception {
        assertBusyThenReplayed(serve(later(all(pauseOnce, CREATED))));
    }

    @Test
    void aClientThatVanishesBetweenFlushesDoesNotCauseASecondRun() throws Exception {
        assertSurvivesAReset(serve(all(pauseOnce, LONG_ANSWER)));
    }

    @Test
    void norWhenTheHandlerPrints() throws Exception {
        assertSurvivesAReset(serve(all(pauseOnce, handler(text(LARGE), FLUSH, text(LARGE), text("end")))));
    }

    /** Tomcat ends the request on another thread at the first failed write, which races with the rest of the answer. */
    @RepeatedTest(50)
    void norWhenTheAnswerIsAsync() throws Exception {
        CompletableFuture<Void> finished = new CompletableFuture<>();
        Answer retry = retryAfterAReset(
                serve((request, response) -> {
                    AsyncContext async = request.startAsync();
                    new Thread(() -> {
                                try {
                                    all(pauseOnce, LONG_ANSWER).handle(request, response);
                                    async.complete();
                                } catch (Exception endedByTheContainer) {
                                    // The retry's answer tells what came of it.
                                } finally {
                                    finished.complete(null);
                                }
                            })
                            .start();
                }),
                finished);
        if (container == Container.TOMCAT && retry.status() == 410) {
            assertProblem(retry, 410, "result-unavailable");
        } else {
            assertWholeReplay(retry);
        }
    }

    @Test
    void norWhenTheContainerHasRecycledTheResponse() throws Exception {
        Site site = serve(CREATED)
                .between(
                        (request, response, chain) ->
                                chain.doFilter(request, new HttpServletResponseWrapper((HttpServletResponse) response) {
                                    @Override
                                    public int getStatus() {
                                        throw new IllegalStateException("The response object has been recycled");
                                    }
                                }),
                        Site.NO_FILTER);
        assertRan(site.send(post()));
        assertProblem(site.send(post()), 410, "result-unavailable");
    }

    @Test
    void norWhenTheAnswerComesFromADispatch() throws Exception {
        assertSurvivesAReset(serve(Dispatching.inTurn(
                (request, response) -> request.startAsync().dispatch(), all(pauseOnce, LONG_ANSWER))));
    }

    @Test
    void aRequestThatIsCutShortClaimsNothing() throws Exception {
        assertCutShortClaimsNothing(post());
    }

    @Test
    void norDoesAnUploadThatIsCutShort() throws Exception {
        assertCutShortClaimsNothing(Request.upload("one", Request.file("f", "a.csv", "x".repeat(100))));
    }

    @Test
    void norDoesAFormThatIsCutShort() throws Exception {
        assertCutShortClaimsNothing(Request.form("amount=10&currency=EUR"));
    }

    private void assertCutShortClaimsNothing(Request whole) throws Exception {
        CompletableFuture<Void> left = new CompletableFuture<>();
        Site site = serve(CREATED)
                .between(
                        (request, response, chain) -> {
                            try {
                                paused.complete(null);
                                chain.doFilter(request, response);
                            } finally {
                                left.complete(null);
                            }
                        },
                        Site.NO_FILTER);
        try (Connection connection = site.openWithoutBody(whole)) {
            connection.write(whole.body().substring(0, whole.body().length() * 3 / 4));
            WatchedStore.await(paused);
        }
        WatchedStore.await(left);
        assertRan(site.send(whole));
        assertThat(site.runs()).isOne();
    }

    @Test
    void eventsAreNotHeldBack() throws Exception {
        Site site = serve(all(handler(Writing.type("text/event-stream"), text("data: 1\n\n"), FLUSH), pauseOnce));
        try (Connection connection = site.open(post())) {
            assertThat(connection.readUntil(answer -> !answer.body().isEmpty()).text())
                    .isEqualTo("data: 1\n\n");
            resumed.complete(null);
            connection.answer();
        }
        assertProblem(site.send(post()), 410, "result-unavailable");
    }

    @Test
    void anExceptionAfterTheWholeAnswerDoesNotUndoIt() throws Exception {
        Site site = serve(handler(length(2), bytes("ok"), FLUSH, Writing.THROW));
        assertThat(site.send(post()).text()).isEqualTo("ok");
        assertReplayed(site.send(post()));
    }

    @Test
    void anOwnerThatLostItsLeaseNeverFinishesAnAnswerThatItHadBegun() throws Exception {
        Site site = serve(all(handler(length(2), bytes("o"), FLUSH), pauseOnce, handler(bytes("k"))));
        try (Connection stalled = site.open(post())) {
            WatchedStore.await(paused);
            store.advance(Duration.ofSeconds(31));
            assertRan(site.send(post()));
            resumed.complete(null);
            assertThat(stalled.answer().whole()).isFalse();
        }
    }

    private void assertBusyThenReplayed(Site site) throws Exception {
        try (Connection first = site.open(post())) {
            WatchedStore.await(paused);
            store.advance(Duration.ofMillis(27_900));
            Answer busy = site.send(post());
            assertProblem(busy, 409, "in-progress");
            assertThat(busy.header("Retry-After")).isEqualTo("3");
            assertMismatch(site.send(post().text("amount=99")));
            resumed.complete(null);
            assertRan(first.answer());
        }
        assertReplayed(site.send(post()));
        assertThat(site.runs()).isOne();
    }

    private void assertSurvivesAReset(Site site) throws Exception {
        assertWholeReplay(retryAfterAReset(site, resumed));
    }

    private static void assertWholeReplay(Answer retry) {
        assertReplayed(retry);
        assertThat(retry.body()).hasSize(2 * LARGE.length() + 3).endsWith("end");
    }

    private Answer retryAfterAReset(Site site, CompletableFuture<Void> finished) throws Exception {
        try (Connection vanishing = site.open(post())) {
            WatchedStore.await(paused);
        }
        resumed.complete(null);
        WatchedStore.await(finished);
        store.awaitEnd();
        Answer retry = site.send(post());
        assertThat(site.runs()).isOne();
        return retry;
    }
}
