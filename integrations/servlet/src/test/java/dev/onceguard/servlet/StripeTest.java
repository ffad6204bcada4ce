package dev.onceguard.servlet;

import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;

import com.stripe.Stripe;
import com.stripe.StripeClient;
import com.stripe.exception.StripeException;
import com.stripe.model.Charge;
import com.stripe.net.RequestOptions;
import com.stripe.param.ChargeCreateParams;
import dev.onceguard.IdempotencyGuard;
import dev.onceguard.IdempotencyScope;
import dev.onceguard.cache.CaffeineIdempotencyStore;
import dev.onceguard.testservers.TcpProxy;
import jakarta.servlet.Filter;
import jakarta.servlet.ServletContext;
import jakarta.servlet.http.HttpServlet;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.Parameter;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.EnumSource;

/** Stripe's own client, which makes its keys and its retries, against a charges API on loopback. */
@ParameterizedClass
@EnumSource(Container.class)
class StripeTest {

    private static final long AMOUNT = 1999;

    private final AtomicInteger charges = new AtomicInteger();
    private final CompletableFuture<Integer> firstStatus = new CompletableFuture<>();
    private final AtomicInteger requests = new AtomicInteger();
    private final CompletableFuture<Void> charging = new CompletableFuture<>();
    private volatile Runnable duringFirstCharge = () -> {};

    @Parameter
    Container container;

    private Container.Server server;
    private TcpProxy network;
    private StripeClient stripe;

    @BeforeEach
    void start() throws Exception {
        server = container.start((classes, context) -> install(context));
        network = TcpProxy.to(new InetSocketAddress(InetAddress.getLoopbackAddress(), server.port()));
        Stripe.enableTelemetry = false;
        stripe = StripeClient.builder()
                .setApiKey("not-a-real-key")
                .setApiBase("http://" + Container.LOOPBACK + ":" + network.port())
                .setMaxNetworkRetries(5)
                .build();
    }

    @AfterEach
    void stop() throws IOException {
        network.close();
        server.close();
    }

    @Test
    void handlerSlowerThanTheReadTimeoutChargesOnce() throws StripeException {
        duringFirstCharge = this::waitUntilARetryIsAnswered;

        Charge charge = charge(AMOUNT, RequestOptions.builder().setReadTimeout(300));

        assertIsTheOnlyChargeReplayed(charge);
        assertThat(firstStatus).isCompletedWithValue(409);
    }

    @Test
    void lostReplyChargesOnce() throws StripeException {
        network.dropReplyTo("POST /v1/charges");

        assertIsTheOnlyChargeReplayed(charge(AMOUNT, RequestOptions.builder()));
    }

    @Test
    void connectionDroppedWhileTheHandlerRunsChargesOnce() throws StripeException {
        duringFirstCharge = () -> {
            dropConnections(network);
            waitUntilARetryIsAnswered();
        };

        assertIsTheOnlyChargeReplayed(charge(AMOUNT, RequestOptions.builder()));
        assertThat(firstStatus).isCompletedWithValue(409);
    }

    @Test
    void keyReusedWithOtherParametersThrowsWithTheFiltersMessage() throws StripeException {
        var sameKey = RequestOptions.builder().setIdempotencyKey("order-1");
        charge(AMOUNT, sameKey);

        assertThatExceptionOfType(StripeException.class)
                .isThrownBy(() -> charge(AMOUNT + 1, sameKey))
                .withMessageContaining("This key was first used with another request")
                .returns(422, StripeException::getStatusCode)
                .returns("payload-mismatch", StripeException::getCode);
        assertThat(charges).hasValue(1);
    }

    private Charge charge(long amount, RequestOptions.RequestOptionsBuilder options) throws StripeException {
        var params = ChargeCreateParams.builder().setAmount(amount).setCurrency("eur");
        return stripe.v1().charges().create(params.build(), options.build());
    }

    private void assertIsTheOnlyChargeReplayed(Charge charge) {
        assertThat(charges).hasValue(1);
        assertThat(charge.getId()).isEqualTo("ch_1");
        assertThat(charge.getAmount()).isEqualTo(AMOUNT);
        assertThat(charge.getLastResponse().headers().firstValue(IdempotencyFilter.REPLAYED_HEADER))
                .hasValue("true");
    }

    /** The proxy admits connections under its own lock, so the retry cannot arrive while it is cut. */
    private static void dropConnections(TcpProxy proxy) {
        synchronized (proxy) {
            proxy.cut();
            proxy.restore();
        }
    }

    private void waitUntilARetryIsAnswered() {
        firstStatus.orTimeout(30, SECONDS).join();
    }

    private void install(ServletContext context) {
        Filter observer = (request, response, chain) -> {
            if (requests.incrementAndGet() > 1) {
                // On a cold server the retry could overtake the first request.
                charging.orTimeout(30, SECONDS).join();
            }
            chain.doFilter(request, response);
            firstStatus.complete(((HttpServletResponse) response).getStatus());
        };
        Filter filter = IdempotencyFilter.builder(IdempotencyGuard.of(CaffeineIdempotencyStore.create()))
                .scope(request -> IdempotencyScope.of("shop"))
                .build();
        context.addFilter("observer", observer).addMappingForUrlPatterns(null, true, "/*");
        context.addFilter("idempotency", filter).addMappingForUrlPatterns(null, true, "/*");
        context.addServlet("charges", new Charges()).addMapping("/v1/charges");
    }

    @SuppressWarnings("serial")
    private final class Charges extends HttpServlet {
        @Override
        protected void doPost(HttpServletRequest request, HttpServletResponse response) throws IOException {
            String amount = request.getParameter("amount");
            int number = charges.incrementAndGet();
            if (number == 1) {
                charging.complete(null);
                duringFirstCharge.run();
            }
            response.setContentType("application/json");
            response.getWriter()
                    .print("{\"id\":\"ch_%s\",\"object\":\"charge\",\"amount\":%s}".formatted(number, amount));
        }
    }
}
