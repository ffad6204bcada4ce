package dev.onceguard.webflux;

import static dev.onceguard.httpcontract.Request.field;
import static dev.onceguard.httpcontract.Request.file;
import static dev.onceguard.httpcontract.Request.form;
import static dev.onceguard.httpcontract.Request.post;
import static dev.onceguard.httpcontract.Request.upload;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.onceguard.IdempotencyGuard;
import dev.onceguard.IdempotencyScope;
import dev.onceguard.PayloadFingerprint;
import dev.onceguard.http.internal.body.Spool;
import dev.onceguard.httpcontract.Connection;
import dev.onceguard.httpcontract.Endpoint;
import dev.onceguard.httpcontract.HttpFixture;
import dev.onceguard.httpcontract.Request;
import dev.onceguard.webflux.internal.Buffers;
import java.time.Duration;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Function;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.springframework.core.io.buffer.DataBuffer;
import org.springframework.http.codec.multipart.Part;
import org.springframework.web.server.ServerWebExchange;
import org.springframework.web.server.WebFilter;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/** Requests' bodies before the filter, in it and behind it. */
@ExtendWith(Watchdogs.class)
class BodiesTest extends HttpFixture {
    private static final WebFilter NONE = (exchange, chain) -> chain.filter(exchange);
    private static final WebFilter PARSES = (exchange, chain) ->
            exchange.getFormData().then(exchange.getMultipartData()).then(chain.filter(exchange));
    private static final String LARGE = "0123456789".repeat(30_000);
    private static final long FULL_BUDGET = Runtime.getRuntime().maxMemory() / 16;

    private final IdempotencyWebFilter.Builder filter = Netty.filter(guard.build());

    @AfterEach
    void allBodiesAreFreed() {
        await().pollDelay(Duration.ZERO).until(() -> Spool.SHARED_BUDGET.get() == FULL_BUDGET);
    }

    @Test
    void formsAndUploadsAreTheSameRequestWhetherOrNotAnEarlierFilterParsedThem() throws Exception {
        Function<ServerWebExchange, Mono<String>> fields = exchange -> exchange.getFormData()
                .mapNotNull(form -> form.getFirst("a"))
                .switchIfEmpty(exchange.getMultipartData()
                        .flatMap(parts -> text(parts.getFirst("f").content())));
        Endpoint raw = serve(NONE, fields);
        Endpoint parsed = serve(PARSES, fields);
        List<Function<String, Request>> kinds = List.of(
                value -> form("b=Zo%C3%AB&a=" + value).to("/orders?a=0&c"),
                value -> upload("one", field("a", "1"), file("f", "a.csv", value)));

        for (Function<String, Request> kind : kinds) {
            for (List<Endpoint> sites : List.of(List.of(raw, parsed), List.of(parsed, raw))) {
                String key = UUID.randomUUID().toString();
                assertThat(sites.get(0)
                                .send(kind.apply("10").with("Idempotency-Key", key))
                                .text())
                        .isEqualTo("10");
                assertReplayed(sites.get(1).send(kind.apply("10").with("Idempotency-Key", key)));
                assertMismatch(sites.get(1).send(kind.apply("99").with("Idempotency-Key", key)));
            }
        }
    }

    @Test
    void theFileOfAnUploadIsDeletedWhenItsWorkEnds() throws Exception {
        CompletableFuture<Part> part = new CompletableFuture<>();
        Endpoint site = serve(
                NONE,
                exchange -> exchange.getMultipartData().flatMap(parts -> {
                    part.complete(parts.getFirst("f"));
                    return text(parts.getFirst("f").content());
                }));

        assertThat(site.send(upload("one", file("f", "a.csv", LARGE))).text()).isEqualTo(LARGE);

        await().untilAsserted(() -> assertThatThrownBy(
                        () -> text(part.join().content()).block())
                .hasRootCauseInstanceOf(java.nio.file.NoSuchFileException.class));
    }

    @Test
    void aBodyThatAnEarlierFilterUsedUpDoesNotClaimItsKey() throws Exception {
        Endpoint site = serve(
                (exchange, chain) -> text(exchange.getRequest().getBody()).then(chain.filter(exchange)),
                exchange -> Mono.just("placed"));

        assertThat(site.send(post()).status()).isEqualTo(500);
        assertThat(site.send(post().chunked()).status()).isEqualTo(500);
        assertThat(site.send(post().without("Content-Type").chunked()).status()).isEqualTo(500);
        assertThat(store.lastClaim).isNull();
        assertRan(site.send(post().text("")));
    }

    @Test
    void anEmptyBodyIsTheSameRequestInChunks() throws Exception {
        Endpoint site = serve(NONE, exchange -> Mono.just("placed"));

        assertRan(site.send(post().text("").chunked()));
        assertReplayed(site.send(post().text("")));
        assertReplayed(site.send(post().text("").without("Content-Type").chunked()));
    }

    @Test
    void bodiesShareABudgetAndOneThatFindsNoneLeftIsStillComparedAndDelivered() throws Exception {
        filter.bodyFingerprint(PayloadFingerprint::of);
        AtomicLong left = new AtomicLong();
        Endpoint site = serve(NONE, exchange -> {
            left.set(Spool.SHARED_BUDGET.get());
            return text(exchange.getRequest().getBody());
        });
        site.send(post().text(LARGE).with("Idempotency-Key", "in memory"));
        assertThat(left).hasValue(FULL_BUDGET - LARGE.length());
        allBodiesAreFreed();

        Spool.SHARED_BUDGET.set(0);
        try {
            assertThat(site.send(post().text(LARGE)).text()).isEqualTo(LARGE);
            assertThat(left).hasValue(0);
            assertReplayed(site.send(post().text(LARGE).chunked()));
            assertMismatch(site.send(post().text(LARGE + "!")));
        } finally {
            Spool.SHARED_BUDGET.addAndGet(FULL_BUDGET);
        }
    }

    @Test
    void aBodyThatBreaksOffIsFreedAndDoesNotClaimItsKey() throws Exception {
        Endpoint site = serve(NONE, exchange -> Mono.just("placed"));

        try (Connection client = site.openWithoutBody(post().text(LARGE))) {
            client.write(LARGE.substring(100));
            await().until(() -> Spool.SHARED_BUDGET.get() < FULL_BUDGET);
        }

        allBodiesAreFreed();
        assertThat(store.lastClaim).isNull();
    }

    @Test
    void theFiltersOwnFunctionsMayReadTheFormAndItsProblemsHaveTheApplicationsFormat() throws Exception {
        filter.key(exchange -> exchange.getFormData().mapNotNull(form -> form.getFirst("token")))
                .alsoCompare(exchange -> Mono.justOrEmpty(
                                exchange.getRequest().getHeaders().getFirst("Account"))
                        .map(PayloadFingerprint::of))
                .problemFormat((problem, exchange) -> problem.name());
        Endpoint site = serve(NONE, exchange -> text(exchange.getRequest().getBody()));

        assertThat(site.send(form("token=1")).text()).isEqualTo("token=1");
        assertReplayed(site.send(form("token=1").with("Idempotency-Key", "another")));
        assertThat(site.send(form("token=1").with("Account", "7")).text()).isEqualTo("payload-mismatch");
        assertThat(site.send(form("a=1")).text()).isEqualTo("missing-key");
    }

    @Test
    void aFingerprintOfOnesOwnReplacesTheDefault() throws Exception {
        filter.fingerprint(exchange -> exchange.getFormData().map(form -> PayloadFingerprint.of(form.getFirst("a"))));
        Endpoint site = serve(NONE, exchange -> Mono.just("placed"));

        assertRan(site.send(form("a=1&sent=noon")));
        assertReplayed(site.send(form("a=1&sent=night")));
        assertMismatch(site.send(form("a=2&sent=noon")));
    }

    @Test
    void aKeyBelongsToThePrincipalAndAStrangerHasNone() throws Exception {
        IdempotencyGuard guard = this.guard.build();
        WebFilter filter = IdempotencyWebFilter.builder(guard)
                .scope(exchange -> exchange.getPrincipal().map(user -> IdempotencyScope.of(user.getName())))
                .build();
        WebFilter signsIn = (exchange, chain) -> chain.filter(exchange.mutate()
                .principal(Mono.justOrEmpty(exchange.getRequest().getHeaders().getFirst("Caller"))
                        .map(name -> () -> name))
                .build());
        Endpoint site = Netty.serve(exchange -> Mono.empty(), server -> server.filter(signsIn, filter));

        assertRan(site.send(post()));
        assertReplayed(site.send(post()));
        assertRan(site.send(post().with("Caller", "bob")));
        assertProblem(site.send(post().without("Caller")), 400, "missing-caller");
    }

    private Endpoint serve(WebFilter earlier, Function<ServerWebExchange, Mono<String>> answer) {
        return Netty.serve(
                exchange -> exchange.getResponse()
                        .writeWith(answer.apply(exchange).map(text -> Netty.pooled(text.getBytes(UTF_8)))),
                server -> server.filter(earlier, filter.build()));
    }

    private static Mono<String> text(Flux<DataBuffer> buffers) {
        return Buffers.drain(buffers).map(bytes -> new String(bytes, UTF_8)).reduce("", String::concat);
    }
}
