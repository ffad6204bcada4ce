package dev.onceguard.webflux;

import static dev.onceguard.httpcontract.Request.post;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.onceguard.Reservation;
import dev.onceguard.httpcontract.Answer;
import dev.onceguard.httpcontract.Connection;
import dev.onceguard.httpcontract.Endpoint;
import dev.onceguard.httpcontract.HttpFixture;
import dev.onceguard.httpcontract.WatchedStore;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.io.TempDir;
import org.springframework.core.codec.EncodingException;
import org.springframework.http.HttpHeaders;
import org.springframework.http.HttpStatus;
import org.springframework.http.MediaType;
import org.springframework.http.ResponseCookie;
import org.springframework.http.ZeroCopyHttpOutputMessage;
import org.springframework.http.server.reactive.ServerHttpResponse;
import org.springframework.web.reactive.function.client.WebClient;
import org.springframework.web.server.ResponseStatusException;
import org.springframework.web.server.ServerWebExchange;
import org.springframework.web.server.WebExceptionHandler;
import org.springframework.web.server.WebFilter;
import org.springframework.web.server.WebHandler;
import org.springframework.web.server.handler.ResponseStatusExceptionHandler;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.core.publisher.Sinks;
import reactor.util.context.Context;

/** The ways in which a WebFlux application answers, and in which its clients go. */
@ExtendWith(Watchdogs.class)
class ResponsesTest extends HttpFixture {
    private final CompletableFuture<Void> started = new CompletableFuture<>();
    private final CompletableFuture<Void> serverIsDone = new CompletableFuture<>();
    private final Sinks.Empty<Void> proceed = Sinks.empty();
    private WebFilter outer =
            (exchange, chain) -> chain.filter(exchange).doFinally(signal -> serverIsDone.complete(null));
    private WebExceptionHandler errors = new ResponseStatusExceptionHandler();

    @Test
    void workWhoseClientHasGoneKeepsItsKeyFinishesAndIsReplayed() throws Exception {
        Endpoint site = serve(exchange -> pause().then(write(exchange, Flux.just("pla", "ced"))));

        vanishFrom(site);
        assertProblem(site.send(post()), 409, "in-progress");
        proceed.tryEmitEmpty().orThrow();
        store.awaitEnd();

        assertThat(replayOf(site).text()).isEqualTo("placed");
    }

    @Test
    void workThatFailsAfterItsClientHasGoneRunsAgain() throws Exception {
        Endpoint site = serve(exchange -> pause().then(Mono.error(new IllegalStateException("broke"))));

        vanishFrom(site);
        proceed.tryEmitEmpty().orThrow();
        store.awaitEnd();

        assertThat(site.send(post()).status()).isEqualTo(500);
        assertThat(site.runs()).isEqualTo(2);
    }

    @Test
    void workThatNobodyWaitsForIsCancelledWhenItsTimeIsUpAndDoesNotRunAgain() throws Exception {
        guard.lease(Duration.ofSeconds(1));
        Endpoint site = serve(exchange -> pause());

        vanishFrom(site);
        store.awaitEnd();

        assertThat(proceed.currentSubscriberCount()).isZero();
        assertProblem(site.send(post()), 410, "result-unavailable");
    }

    @Test
    void workThatNobodyWaitsForIsGivenUpBeforeARetryCouldTakeItsKey() throws Exception {
        guard.lease(Duration.ofSeconds(3)).maxRunTime(Duration.ZERO);
        CompletableFuture<Boolean> leaseWasOver = new CompletableFuture<>();
        Endpoint site = serve(exchange -> pause().doOnCancel(() -> leaseWasOver.complete(
                IdempotencyWebFilter.reservation(exchange).orElseThrow().lost())));

        vanishFrom(site);

        assertThat(leaseWasOver).succeedsWithin(Duration.ofSeconds(20)).isEqualTo(false);
    }

    @Test
    void aTimeoutFurtherOutAnswersAndTheWorkStillFinishes() throws Exception {
        outer = (exchange, chain) -> chain.filter(exchange)
                .timeout(
                        attemptOf(exchange).equals("first")
                                ? Mono.fromFuture(started, true).thenReturn(1)
                                : Mono.never(),
                        Mono.error(new ResponseStatusException(HttpStatus.GATEWAY_TIMEOUT)));
        Endpoint site = serve(exchange -> pause().then(write(exchange, Flux.just("placed"))));

        assertThat(site.send(post().with("Try", "first")).status()).isEqualTo(504);
        proceed.tryEmitEmpty().orThrow();
        store.awaitEnd();

        Answer retry = replayOf(site);
        assertThat(retry.status() + retry.text()).isEqualTo("200placed");
    }

    @Test
    void nothingIsSentBeforeItIsStored() throws Exception {
        Endpoint site = serve(exchange -> write(exchange, Flux.just("placed")));
        store.hold();

        try (Connection client = site.open(post())) {
            await().until(store::isEnding);
            assertThat(client.soFar().status()).isZero();
            store.release();
            assertRan(client.answer());
        }
    }

    @Test
    void aLargeAnswerOfKnownLengthLacksItsEndUntilItIsRecorded() throws Exception {
        guard.maxResultBytes(1000);
        Endpoint site = serve(exchange -> {
            exchange.getResponse().getHeaders().setContentLength(5000);
            return write(exchange, Flux.just("x".repeat(500)).repeat(9));
        });
        store.hold();

        try (Connection client = site.open(post())) {
            await().until(store::isEnding);
            assertThat(client.readUntil(answer -> answer.body().length() >= 4500)
                            .whole())
                    .isFalse();
            store.release();
            assertThat(client.answer().body()).hasSize(5000);
        }
        assertProblem(site.send(post()), 410, "result-unavailable");
    }

    @Test
    void aFlushedStreamArrivesAsItComesAndIsFinishedAndReplayedWithoutItsClient() throws Exception {
        Endpoint site = serve(exchange -> flush(exchange, Flux.concat(Mono.just("1\n"), pause().thenReturn("2\n"))));

        try (Connection client = site.open(post())) {
            assertThat(client.readUntil(answer -> !answer.body().isEmpty()).body())
                    .isEqualTo("1\n");
        }
        WatchedStore.await(serverIsDone);
        proceed.tryEmitEmpty().orThrow();
        store.awaitEnd();

        assertThat(replayOf(site).text()).isEqualTo("1\n2\n");
    }

    @Test
    void anEndlessStreamOfEventsEndsWithItsClientAndDoesNotRunAgain() throws Exception {
        Endpoint site = serve(exchange -> {
            exchange.getResponse().getHeaders().setContentType(MediaType.TEXT_EVENT_STREAM);
            return flush(exchange, Flux.concat(Mono.just("data:1\n\n"), pause().thenReturn("")));
        });

        try (Connection client = site.open(post())) {
            client.readUntil(answer -> answer.body().contains("data:1"));
        }
        store.awaitEnd();

        assertThat(proceed.currentSubscriberCount()).isZero();
        assertProblem(site.send(post()), 410, "result-unavailable");
    }

    @Test
    void halfABodyIsNeverStoredEvenIfItsFailureIsSwallowed() throws Exception {
        Endpoint site = serve(exchange -> write(exchange, Flux.concat(Mono.just("[1,"), Mono.error(new IOException())))
                .onErrorComplete());

        assertThat(site.send(post()).status()).isEqualTo(500);
        assertProblem(site.send(post()), 410, "result-unavailable");
    }

    @Test
    void aBodyThatFailsBeforeItsFirstByteIsTheWorksOwnFailure() throws Exception {
        Endpoint site = serve(exchange -> write(exchange, Flux.error(new IllegalStateException())));

        assertThat(site.send(post()).status()).isEqualTo(500);
        site.send(post());
        assertThat(site.runs()).isEqualTo(2);
    }

    @Test
    void workWhoseValueCannotBeEncodedDoesNotRunAgain() throws Exception {
        Endpoint site = serve(exchange -> write(exchange, Flux.error(new EncodingException("A getter threw"))));

        assertThat(site.send(post()).status()).isEqualTo(500);
        assertProblem(site.send(post()), 410, "result-unavailable");
    }

    @Test
    void workWhoseOwnRequestCannotBeEncodedRunsAgain() throws Exception {
        WebClient provider = WebClient.builder()
                .exchangeFunction(request -> Mono.error(new EncodingException("A getter threw")))
                .build();
        Endpoint site = serve(exchange ->
                provider.post().uri("/charges").retrieve().toBodilessEntity().then());

        assertThat(site.send(post()).status()).isEqualTo(500);
        site.send(post());
        assertThat(site.runs()).isEqualTo(2);
    }

    @Test
    void aStreamThatFailsIsBrokenOffAndDoesNotRunAgain() throws Exception {
        Endpoint site = serve(exchange ->
                flush(exchange, Flux.concat(Mono.just("1\n"), pause().then(Mono.error(new IllegalStateException())))));

        try (Connection client = site.open(post())) {
            client.readUntil(answer -> !answer.body().isEmpty());
            proceed.tryEmitEmpty().orThrow();
            assertThat(client.answer().whole()).isFalse();
        }
        assertProblem(site.send(post()), 410, "result-unavailable");
    }

    @Test
    void aZeroCopyFileIsReplayed(@TempDir Path directory) throws Exception {
        Path file = Files.writeString(directory.resolve("receipt"), "0123456789");
        Endpoint site = serve(exchange -> ((ZeroCopyHttpOutputMessage) exchange.getResponse()).writeWith(file, 2, 5));

        assertThat(site.send(post()).text()).isEqualTo("23456");
        assertThat(replayOf(site).text()).isEqualTo("23456");
    }

    @Test
    void theApplicationsHeadersAreStoredEvenFromBeforeCommitAndThoseOfOuterFiltersAreFresh() throws Exception {
        outer = (exchange, chain) -> {
            HttpHeaders headers = exchange.getResponse().getHeaders();
            headers.set("Early", attemptOf(exchange));
            headers.set("Removed", "x");
            headers.add("Vary", attemptOf(exchange));
            exchange.getResponse()
                    .beforeCommit(() -> Mono.fromRunnable(() -> headers.add("Late", attemptOf(exchange))));
            return chain.filter(exchange);
        };
        Endpoint site = serve(exchange -> {
            ServerHttpResponse response = exchange.getResponse();
            response.getHeaders().add("Vary", "Accept");
            response.getHeaders().remove("Removed");
            response.addCookie(ResponseCookie.from("session", "1").build());
            response.beforeCommit(
                    () -> Mono.fromRunnable(() -> response.getHeaders().add("Signature", "s")));
            return Mono.empty();
        });
        Function<Answer, List<String>> headers =
                answer -> Stream.of("Early", "Late", "Vary", "Signature", "Removed", "Set-Cookie")
                        .map(answer::header)
                        .toList();

        assertThat(headers.apply(site.send(post().with("Try", "1"))))
                .containsExactly("1", "1", "1, Accept", "s", null, "session=1");
        assertThat(headers.apply(site.send(post().with("Try", "2"))))
                .containsExactly("2", "2", "2, Accept", "s", null, null);
        assertThat(site.runs()).isOne();
    }

    @Test
    void anExceptionWithAFinalStatusIsRenderedAgainAndDoesNotRunAgain() throws Exception {
        errors = (exchange, error) -> {
            exchange.getResponse().setStatusCode(((ResponseStatusException) error).getStatusCode());
            return write(exchange, Flux.just(((ResponseStatusException) error).getReason()));
        };
        Endpoint site = serve(exchange -> {
            ServerHttpResponse response = exchange.getResponse();
            response.getHeaders().add("Access-Control-Allow-Origin", "*");
            response.beforeCommit(
                    () -> Mono.fromRunnable(() -> response.getHeaders().add("Signature", "s")));
            return Mono.error(new ResponseStatusException(HttpStatus.PAYMENT_REQUIRED, "declined"));
        });

        Answer first = site.send(post());

        assertThat(first.header("Signature")).isEqualTo("s");
        assertThat(List.of(first, replayOf(site)))
                .extracting(answer -> answer.status() + answer.text() + answer.header("Access-Control-Allow-Origin"))
                .containsOnly("402declined*");
    }

    @Test
    void anExceptionCountsAsTheStatusThatItsHandlerGivesIt() throws Exception {
        errors = (exchange, error) -> {
            exchange.getResponse().setRawStatusCode(Integer.valueOf(attemptOf(exchange)));
            return write(exchange, Flux.just("the handler's own"));
        };
        Endpoint site = serve(exchange -> Mono.error(new IllegalArgumentException()));

        assertThat(site.send(post().with("Try", "403")).status()).isEqualTo(403);
        assertThat(site.send(post().with("Try", "402")).status()).isEqualTo(402);

        assertProblem(site.send(post()), 410, "result-unavailable");
        assertThat(site.runs()).isEqualTo(2);
    }

    @Test
    void theWorkHasTheServersContextAndItsReservation() throws Exception {
        outer = (exchange, chain) -> chain.filter(exchange).contextWrite(Context.of("tenant", "acme"));
        Endpoint site = serve(exchange -> write(
                exchange,
                Flux.deferContextual(context -> Flux.just(
                        context.get("tenant"),
                        "/" + context.get(Reservation.class).attempt()))));

        assertThat(site.send(post()).text()).isEqualTo("acme/1");
    }

    private Endpoint serve(WebHandler handler) {
        WebFilter filter = Netty.filter(guard.build()).build();
        // A second filter must leave the request to the first.
        return Netty.serve(
                handler, server -> server.filter(outer, filter, filter).exceptionHandler(errors));
    }

    private Mono<Void> pause() {
        return proceed.asMono().doFirst(() -> started.complete(null));
    }

    private void vanishFrom(Endpoint site) throws IOException {
        try (Connection client = site.open(post())) {
            WatchedStore.await(started);
        }
        WatchedStore.await(serverIsDone);
    }

    private static Answer replayOf(Endpoint site) throws IOException {
        Answer retry = site.send(post());
        assertReplayed(retry);
        assertThat(site.runs()).isOne();
        return retry;
    }

    private static String attemptOf(ServerWebExchange exchange) {
        return String.valueOf(exchange.getRequest().getHeaders().getFirst("Try"));
    }

    private static Mono<Void> write(ServerWebExchange exchange, Flux<String> texts) {
        return exchange.getResponse().writeWith(texts.map(text -> Netty.pooled(text.getBytes(UTF_8))));
    }

    private static Mono<Void> flush(ServerWebExchange exchange, Flux<String> texts) {
        return exchange.getResponse()
                .writeAndFlushWith(texts.map(text -> Mono.fromSupplier(() -> Netty.pooled(text.getBytes(UTF_8)))));
    }
}
