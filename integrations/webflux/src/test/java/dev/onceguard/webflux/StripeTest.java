package dev.onceguard.webflux;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.stripe.Stripe;
import com.stripe.StripeClient;
import com.stripe.exception.StripeException;
import com.stripe.model.Charge;
import com.stripe.net.RequestOptions;
import com.stripe.param.ChargeCreateParams;
import dev.onceguard.IdempotencyScope;
import dev.onceguard.httpcontract.HttpFixture;
import dev.onceguard.testservers.TcpProxy;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.springframework.http.MediaType;
import org.springframework.http.server.reactive.ReactorHttpHandlerAdapter;
import org.springframework.web.server.ServerWebExchange;
import org.springframework.web.server.WebFilter;
import org.springframework.web.server.adapter.WebHttpHandlerBuilder;
import reactor.core.publisher.Mono;
import reactor.core.publisher.Sinks;
import reactor.netty.DisposableServer;
import reactor.netty.http.server.HttpServer;

/** Stripe's own client, which makes its keys and its retries, against a charges API on loopback. */
@ExtendWith(Watchdogs.class)
class StripeTest extends HttpFixture {
    private final AtomicInteger charges = new AtomicInteger();
    private final AtomicInteger requests = new AtomicInteger();
    private final Sinks.Empty<Void> charging = Sinks.empty();
    private final CompletableFuture<Integer> firstStatus = new CompletableFuture<>();
    private volatile Mono<?> provider = Mono.empty();
    private DisposableServer server;
    private TcpProxy network;

    @BeforeEach
    void start() throws IOException {
        // On a cold server a retry could overtake the first request.
        WebFilter observer = (exchange, chain) -> (requests.incrementAndGet() > 1 ? charging.asMono() : Mono.empty())
                .then(chain.filter(exchange))
                .doOnSuccess(sent -> firstStatus.complete(
                        exchange.getResponse().getStatusCode().value()));
        WebFilter filter = Netty.filter(guard.build())
                .scope(exchange -> Mono.just(IdempotencyScope.of("shop")))
                .build();
        server = HttpServer.create()
                .host("127.0.0.1")
                .handle(new ReactorHttpHandlerAdapter(WebHttpHandlerBuilder.webHandler(this::handle)
                        .codecConfigurer(Netty.CODECS)
                        .filter(observer, filter)
                        .build()))
                .bindNow();
        network = TcpProxy.to(new InetSocketAddress(InetAddress.getLoopbackAddress(), server.port()));
        Stripe.enableTelemetry = false;
    }

    @AfterEach
    void stop() throws IOException {
        network.close();
        server.disposeNow();
    }

    @Test
    void aClientThatHangsUpOnASlowHandlerChargesOnce() throws StripeException {
        provider = Mono.fromFuture(firstStatus, true);

        assertChargesOnce(RequestOptions.builder().setReadTimeout(300));
        assertThat(firstStatus).isCompletedWithValue(409);
    }

    @Test
    void aLostReplyChargesOnce() throws StripeException {
        network.dropReplyTo("POST /v1/charges");

        assertChargesOnce(RequestOptions.builder());
    }

    private void assertChargesOnce(RequestOptions.RequestOptionsBuilder options) throws StripeException {
        StripeClient stripe = StripeClient.builder()
                .setApiKey("not-a-real-key")
                .setApiBase("http://127.0.0.1:" + network.port())
                .setMaxNetworkRetries(5)
                .build();
        var params = ChargeCreateParams.builder().setAmount(1999L).setCurrency("eur");

        Charge charge = stripe.v1().charges().create(params.build(), options.build());

        assertThat(charges).hasValue(1);
        assertThat(charge.getId() + " " + charge.getAmount()).isEqualTo("ch_1 1999");
        assertThat(charge.getLastResponse().headers().firstValue(IdempotencyWebFilter.REPLAYED_HEADER))
                .hasValue("true");
    }

    private Mono<Void> handle(ServerWebExchange exchange) {
        return exchange.getFormData().flatMap(form -> {
            String json = "{\"id\":\"ch_%s\",\"object\":\"charge\",\"amount\":%s}"
                    .formatted(charges.incrementAndGet(), form.getFirst("amount"));
            var unused = charging.tryEmitEmpty();
            exchange.getResponse().getHeaders().setContentType(MediaType.APPLICATION_JSON);
            return provider.then(
                    exchange.getResponse().writeWith(Mono.fromSupplier(() -> Netty.pooled(json.getBytes(UTF_8)))));
        });
    }
}
