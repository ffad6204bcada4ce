package dev.onceguard.webflux;

import dev.onceguard.IdempotencyGuard;
import dev.onceguard.IdempotencyScope;
import dev.onceguard.httpcontract.Endpoint;
import dev.onceguard.store.Claim;
import dev.onceguard.store.ClaimResult;
import dev.onceguard.store.ForwardingIdempotencyStore;
import dev.onceguard.store.Ownership;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Consumer;
import org.springframework.core.io.buffer.DataBuffer;
import org.springframework.core.io.buffer.NettyDataBufferFactory;
import org.springframework.http.codec.ServerCodecConfigurer;
import org.springframework.http.server.reactive.HttpHandler;
import org.springframework.http.server.reactive.ReactorHttpHandlerAdapter;
import org.springframework.web.server.WebHandler;
import org.springframework.web.server.adapter.WebHttpHandlerBuilder;
import reactor.core.publisher.Mono;
import reactor.netty.DisposableServer;
import reactor.netty.http.server.HttpServer;

/** One Reactor Netty on loopback for all tests. It ends with the JVM. */
final class Netty {
    /** Without them, Spring reads its defaults from a jar on the event loop. */
    static final ServerCodecConfigurer CODECS = ServerCodecConfigurer.create();

    private static final Map<String, HttpHandler> HANDLERS = new ConcurrentHashMap<>();
    private static final DisposableServer SERVER = HttpServer.create()
            .host("127.0.0.1")
            .port(0)
            .handle(new ReactorHttpHandlerAdapter((request, response) ->
                    HANDLERS.get(request.getHeaders().getFirst(Endpoint.HEADER)).handle(request, response)))
            .bindNow();

    private Netty() {}

    static int port() {
        return SERVER.port();
    }

    static Endpoint serve(WebHandler handler, Consumer<WebHttpHandlerBuilder> more) {
        Endpoint endpoint = new Endpoint(port());
        WebHttpHandlerBuilder builder = WebHttpHandlerBuilder.webHandler(exchange -> {
            endpoint.countRun();
            return handler.handle(exchange);
        });
        more.accept(builder.codecConfigurer(CODECS));
        HANDLERS.put(endpoint.id, builder.build());
        return endpoint;
    }

    /** On a store that blocks in every call, as one across a network does. */
    static IdempotencyWebFilter.Builder filter(IdempotencyGuard guard) {
        IdempotencyGuard slow = guard.using(new ForwardingIdempotencyStore(guard.store()) {
            @Override
            public ClaimResult claim(Claim claim) {
                LockSupport.parkNanos(1000);
                return super.claim(claim);
            }

            @Override
            public boolean complete(Ownership owner, byte[] result) {
                LockSupport.parkNanos(1000);
                return super.complete(owner, result);
            }

            @Override
            public boolean fail(Ownership owner) {
                LockSupport.parkNanos(1000);
                return super.fail(owner);
            }
        });
        return IdempotencyWebFilter.builder(slow)
                .scope(exchange -> Mono.justOrEmpty(
                                exchange.getRequest().getHeaders().getFirst("Caller"))
                        .map(IdempotencyScope::of));
    }

    /** In one of Netty's pooled buffers, which leaks unless it is released. */
    static DataBuffer pooled(byte[] bytes) {
        return new NettyDataBufferFactory(io.netty.buffer.ByteBufAllocator.DEFAULT)
                .allocateBuffer(bytes.length)
                .write(bytes);
    }
}
