import com.sun.net.httpserver.HttpServer;
import dev.onceguard.IdempotencyGuard;
import dev.onceguard.IdempotencyScope;
import dev.onceguard.cache.CaffeineIdempotencyStore;
import dev.onceguard.jaxrs.IdempotencyFeature;
import jakarta.ws.rs.POST;
import jakarta.ws.rs.Path;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.util.concurrent.atomic.AtomicInteger;
import org.glassfish.jersey.jdkhttp.JdkHttpServerFactory;
import org.glassfish.jersey.server.ResourceConfig;

/** Pays twice through Jersey, and prints both answers. */
@Path("/payments")
public final class Main {

    private static final AtomicInteger RECEIPTS = new AtomicInteger();

    @POST
    public String pay(String cents) {
        return "receipt " + RECEIPTS.incrementAndGet();
    }

    public static void main(String[] args) throws Exception {
        ResourceConfig application = new ResourceConfig(Main.class)
                .register(IdempotencyFeature.builder(IdempotencyGuard.of(CaffeineIdempotencyStore.create()))
                        .scope(request -> IdempotencyScope.of("alice"))
                        .build());
        HttpServer server = JdkHttpServerFactory.createHttpServer(URI.create("http://127.0.0.1:0/"), application);
        try {
            if (!server.getAddress().getAddress().isLoopbackAddress()) {
                throw new AssertionError("The server listens on " + server.getAddress());
            }
            System.out.println(post(server) + ", " + post(server));
        } finally {
            server.stop(0);
        }
    }

    private static String post(HttpServer server) throws Exception {
        HttpRequest request = HttpRequest.newBuilder(
                        URI.create("http://127.0.0.1:" + server.getAddress().getPort() + "/payments"))
                .header("Idempotency-Key", "k1")
                .POST(HttpRequest.BodyPublishers.ofString("450"))
                .build();
        return HttpClient.newHttpClient().send(request, HttpResponse.BodyHandlers.ofString()).body();
    }
}
