package dev.onceguard.servlet;

import static java.util.concurrent.TimeUnit.SECONDS;

import dev.onceguard.IdempotencyGuard;
import dev.onceguard.IdempotencyScope;
import dev.onceguard.cache.CaffeineIdempotencyStore;
import dev.onceguard.json.JsonFingerprint;
import jakarta.servlet.AsyncContext;
import jakarta.servlet.Filter;
import jakarta.servlet.ServletContext;
import jakarta.servlet.http.HttpServlet;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.UnaryOperator;
import java.util.zip.CRC32;
import java.util.zip.CheckedInputStream;

/**
 * The child of {@link SmallHeapTest}. Its handlers keep no body in memory, and none goes on until the whole crowd has come,
 * so that the filter has to hold all their bodies at once.
 */
final class SmallHeapServer {
    private static final IdempotencyGuard GUARD = IdempotencyGuard.of(CaffeineIdempotencyStore.create());
    private static final Map<String, Crowd> CROWDS = new ConcurrentHashMap<>();

    private SmallHeapServer() {}

    public static void main(String[] args) throws Exception {
        try (Container.Server server = Container.valueOf(args[0]).start((classes, context) -> deploy(context))) {
            System.out.println("pid " + ProcessHandle.current().pid());
            System.out.println("port " + server.port());
            System.in.read();
        }
        System.exit(0);
    }

    static String checksum(InputStream content) throws IOException {
        CRC32 sum = new CRC32();
        return new CheckedInputStream(content, sum).transferTo(OutputStream.nullOutputStream()) + " " + sum.getValue();
    }

    private static void deploy(ServletContext context) {
        serve(context, "/stream", filter -> filter, SmallHeapServer::stream);
        serve(
                context,
                "/json",
                filter -> filter.bodyFingerprint(JsonFingerprint.create()::of),
                SmallHeapServer::stream);
        serve(context, "/field", filter -> filter, (request, response) -> {
            String token = request.getParameter("token");
            gather(request).join();
            response.getWriter().print(token);
        });
        serve(context, "/async", filter -> filter, (request, response) -> {
            AsyncContext async = request.startAsync();
            async.setTimeout(0);
            var unused = gather(request).thenRun(() -> async.start(() -> finish(async)));
        });
    }

    private static void stream(HttpServletRequest request, HttpServletResponse response) throws IOException {
        gather(request).join();
        response.getWriter().print(checksum(request.getInputStream()));
    }

    private static void finish(AsyncContext async) {
        try {
            async.getResponse().getWriter().print(checksum(async.getRequest().getInputStream()));
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        } finally {
            async.complete();
        }
    }

    private static CompletableFuture<Void> gather(HttpServletRequest request) {
        Crowd crowd = CROWDS.computeIfAbsent(request.getHeader("Crowd"), unused -> new Crowd());
        if (crowd.arrived.incrementAndGet() == request.getIntHeader("Crowd-Size")) {
            crowd.whole.complete(null);
        }
        return crowd.whole;
    }

    @SuppressWarnings("serial")
    private static void serve(
            ServletContext context, String path, UnaryOperator<IdempotencyFilter.Builder> options, Handler handler) {
        Filter filter = options.apply(IdempotencyFilter.builder(GUARD).scope(request -> IdempotencyScope.of("ann")))
                .build();
        var guarding = context.addFilter(path, filter);
        guarding.setAsyncSupported(true);
        guarding.addMappingForUrlPatterns(Mapping.REQUEST_AND_ASYNC.dispatches(), true, path);
        var servlet = context.addServlet(path, new HttpServlet() {
            @Override
            protected void doPost(HttpServletRequest request, HttpServletResponse response) throws IOException {
                try {
                    handler.handle(request, response);
                } catch (Exception e) {
                    throw new IOException(e);
                }
            }
        });
        servlet.setAsyncSupported(true);
        servlet.addMapping(path);
    }

    private static final class Crowd {
        final AtomicInteger arrived = new AtomicInteger();
        final CompletableFuture<Void> whole = new CompletableFuture<Void>().orTimeout(120, SECONDS);
    }
}
