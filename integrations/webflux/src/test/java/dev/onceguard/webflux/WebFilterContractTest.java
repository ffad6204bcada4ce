package dev.onceguard.webflux;

import static org.assertj.core.api.Assertions.assertThat;

import dev.onceguard.IdempotencyGuard;
import dev.onceguard.httpcontract.Application;
import dev.onceguard.httpcontract.Endpoint;
import dev.onceguard.httpcontract.HttpContract;
import dev.onceguard.httpcontract.Options;
import dev.onceguard.httpcontract.Request;
import dev.onceguard.webflux.internal.Buffers;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.locks.LockSupport;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.springframework.core.io.buffer.DataBuffer;
import org.springframework.http.server.reactive.ServerHttpRequest;
import org.springframework.http.server.reactive.ServerHttpResponse;
import org.springframework.web.server.ServerWebExchange;
import org.springframework.web.server.WebHandler;
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Schedulers;

@ExtendWith(Watchdogs.class)
class WebFilterContractTest extends HttpContract {

    @Test
    void aHandlerThatBlocksIsCaughtBeforeTheFilterAndBehindIt() throws Exception {
        WebHandler blocks = exchange -> Mono.fromRunnable(() -> LockSupport.parkNanos(1000));
        Endpoint site = Netty.serve(
                blocks, server -> server.filter(Netty.filter(guard.build()).build()));

        for (String method : List.of("GET", "POST")) {
            site.send(Request.post().by(method));
            assertThat(Watchdogs.BLOCKED).as(method).isNotEmpty();
            Watchdogs.BLOCKED.clear();
        }
    }

    @Override
    protected Endpoint start(IdempotencyGuard guard, Options options, Application application) {
        IdempotencyWebFilter.Builder filter = Netty.filter(guard);
        Optional.ofNullable(options.method).ifPresent(filter::methods);
        Optional.ofNullable(options.keyRequired).ifPresent(filter::keyRequired);
        Optional.ofNullable(options.maxRequestBytes).ifPresent(filter::maxRequestBytes);
        Optional.ofNullable(options.storeWhen).ifPresent(filter::storeWhen);
        Optional.ofNullable(options.omittedHeader).ifPresent(filter::omitHeaders);
        Optional.ofNullable(options.bodyFingerprint).ifPresent(filter::bodyFingerprint);
        Optional.ofNullable(options.jsonFingerprint).ifPresent(filter::jsonFingerprint);
        return Netty.serve(exchange -> handle(exchange, application), server -> server.filter(filter.build()));
    }

    /** The contract's applications block. Their answers come back on a thread that must not. */
    private static Mono<Void> handle(ServerWebExchange exchange, Application application) {
        ServerHttpRequest request = exchange.getRequest();
        Mono<?> parsed = request.getPath().value().equals("/uploads") ? exchange.getMultipartData() : Mono.empty();
        return parsed.thenMany(Buffers.drain(request.getBody()))
                .collect(ByteArrayOutputStream::new, ByteArrayOutputStream::writeBytes)
                .flatMap(body -> Mono.fromCallable(() -> application.answer(new Application.Call(
                                request.getHeaders()::getFirst,
                                new ByteArrayInputStream(body.toByteArray()),
                                IdempotencyWebFilter.reservation(exchange))))
                        .subscribeOn(Schedulers.boundedElastic()))
                .publishOn(Schedulers.parallel())
                .flatMap(answer -> {
                    ServerHttpResponse response = exchange.getResponse();
                    response.setRawStatusCode(answer.status());
                    answer.headers().forEach(response.getHeaders()::addAll);
                    Mono<DataBuffer> body = Mono.fromSupplier(() -> Netty.pooled(answer.body()));
                    return response.writeWith(
                            answer.headers().containsKey(Application.BREAKS_OFF)
                                    ? body.concatWith(Mono.error(new IllegalStateException("The body broke off")))
                                    : body);
                });
    }
}
