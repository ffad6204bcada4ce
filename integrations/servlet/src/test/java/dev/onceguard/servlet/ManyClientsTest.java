package dev.onceguard.servlet;

import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;

import dev.onceguard.IdempotencyGuard;
import dev.onceguard.IdempotencyScope;
import dev.onceguard.cache.CaffeineIdempotencyStore;
import jakarta.servlet.Filter;
import jakarta.servlet.ServletContext;
import jakarta.servlet.http.HttpServlet;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.util.Collections;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Stream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class ManyClientsTest {

    private static final int CLIENTS = 64;
    private static final int KEYS = 64;
    private static final int CLIENTS_PER_KEY = 4;

    private final List<Order> orders = Stream.generate(Order::new).limit(KEYS).toList();
    private final AtomicInteger turns = new AtomicInteger();
    private final HttpClient http =
            HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build();

    @ParameterizedTest
    @EnumSource
    void eachKeyRunsOnceAndAllItsClientsGetThatAnswer(Container container) throws Exception {
        ExecutorService clients = Executors.newFixedThreadPool(CLIENTS);
        try (Container.Server server = container.start((classes, context) -> install(context))) {
            Callable<Boolean> client = () -> {
                int key = turns.getAndIncrement() / CLIENTS_PER_KEY;
                return orders.get(key).answers.add(sendUntilAnswered(server.uri("/orders"), key));
            };
            for (Future<?> done : clients.invokeAll(Collections.nCopies(KEYS * CLIENTS_PER_KEY, client), 60, SECONDS)) {
                done.get();
            }
        } finally {
            clients.shutdownNow();
        }

        assertThat(orders).allSatisfy(order -> {
            assertThat(order.receipts).hasSize(1);
            assertThat(order.answers).hasSize(CLIENTS_PER_KEY).containsOnly(order.receipts.get(0));
        });
    }

    private String sendUntilAnswered(URI uri, int key) throws IOException, InterruptedException {
        HttpRequest request = HttpRequest.newBuilder(uri)
                .header("Idempotency-Key", "order-" + key)
                .POST(HttpRequest.BodyPublishers.ofString(Integer.toString(key)))
                .build();
        HttpResponse<String> response;
        do {
            response = http.send(request, HttpResponse.BodyHandlers.ofString());
            orders.get(key).someoneWasAnswered.complete(true);
        } while (response.statusCode() == 409);
        assertThat(response.statusCode()).isEqualTo(201);
        return response.body();
    }

    private void install(ServletContext context) {
        Filter filter = IdempotencyFilter.builder(IdempotencyGuard.of(CaffeineIdempotencyStore.create()))
                .scope(request -> IdempotencyScope.of("shop"))
                .build();
        context.addFilter("idempotency", filter).addMappingForUrlPatterns(null, true, "/*");
        context.addServlet("orders", new Orders()).addMapping("/orders");
    }

    private static final class Order {
        final List<String> receipts = new CopyOnWriteArrayList<>();
        final List<String> answers = new CopyOnWriteArrayList<>();
        final CompletableFuture<Boolean> someoneWasAnswered = new CompletableFuture<>();
    }

    @SuppressWarnings("serial")
    private final class Orders extends HttpServlet {
        @Override
        protected void doPost(HttpServletRequest request, HttpServletResponse response) throws IOException {
            Order order = orders.get(Integer.parseInt(request.getReader().readLine()));
            String receipt = UUID.randomUUID().toString();
            order.receipts.add(receipt);
            if (order.receipts.size() == 1) {
                // So that every key has a duplicate while it runs.
                order.someoneWasAnswered.orTimeout(30, SECONDS).join();
            }
            response.setStatus(201);
            response.getWriter().print(receipt);
        }
    }
}
