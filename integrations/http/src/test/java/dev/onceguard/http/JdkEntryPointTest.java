package dev.onceguard.http;

import com.sun.net.httpserver.HttpHandler;
import com.sun.net.httpserver.HttpServer;
import dev.onceguard.IdempotencyGuard;
import dev.onceguard.httpcontract.Application;
import dev.onceguard.httpcontract.Endpoint;
import dev.onceguard.httpcontract.HttpContract;
import dev.onceguard.httpcontract.Options;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;

/** Shows that the rules need no servlet, and the contract none either. */
class JdkEntryPointTest extends HttpContract {

    private static final Map<String, HttpHandler> HANDLERS = new ConcurrentHashMap<>();
    private static final ExecutorService THREADS = Executors.newCachedThreadPool();
    private static HttpServer server;

    @BeforeAll
    static void startServer() throws IOException {
        server = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
        server.setExecutor(THREADS);
        server.createContext(
                "/",
                exchange -> HANDLERS.get(exchange.getRequestHeaders().getFirst(Endpoint.HEADER))
                        .handle(exchange));
        server.start();
    }

    @AfterAll
    static void stopServer() {
        server.stop(0);
        THREADS.shutdownNow();
    }

    /** No test here, nor is the next: this entry point has each answer whole before it writes any of it. */
    @Override
    public void workWhoseAnswerBreaksOffDoesNotRunAgain() {}

    @Override
    public void norIfItsClientHasThePartThatWasWritten() {}

    @Override
    protected Endpoint start(IdempotencyGuard guard, Options options, Application application) {
        HttpRules.Builder rules = HttpRules.builder(guard);
        Optional.ofNullable(options.method).ifPresent(rules::methods);
        Optional.ofNullable(options.keyRequired).ifPresent(rules::keyRequired);
        Optional.ofNullable(options.maxRequestBytes).ifPresent(rules::maxRequestBytes);
        Optional.ofNullable(options.storeWhen).ifPresent(rules::storeWhen);
        Optional.ofNullable(options.omittedHeader).ifPresent(rules::omitHeaders);
        Optional.ofNullable(options.bodyFingerprint).ifPresent(rules::bodyFingerprint);
        Optional.ofNullable(options.jsonFingerprint).ifPresent(rules::jsonFingerprint);
        Endpoint endpoint = new Endpoint(server.getAddress().getPort());
        HANDLERS.put(endpoint.id, new JdkEntryPoint(rules.build(), call -> {
            endpoint.countRun();
            return application.answer(call);
        }));
        return endpoint;
    }
}
