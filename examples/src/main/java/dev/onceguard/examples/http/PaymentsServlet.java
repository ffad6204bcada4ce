package dev.onceguard.examples.http;

import com.fasterxml.jackson.core.JacksonException;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import dev.onceguard.Reservation;
import dev.onceguard.servlet.IdempotencyFilter;
import jakarta.servlet.http.HttpServlet;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;

/** Takes a payment such as {@code {"cents":1999,"currency":"EUR"}}. */
@SuppressWarnings("serial")
final class PaymentsServlet extends HttpServlet {

    private static final ObjectMapper JSON = new ObjectMapper();

    private final Map<String, Payment> paymentsByKey = new ConcurrentHashMap<>();
    private final AtomicInteger lastId = new AtomicInteger();

    record Payment(int id, int cents, String currency) {}

    @Override
    protected void doPost(HttpServletRequest request, HttpServletResponse response) throws IOException {
        JsonNode order = read(request);
        int cents = order.path("cents").isInt() ? order.path("cents").intValue() : 0;
        String currency = order.path("currency").asText();
        if (cents <= 0 || !currency.matches("[A-Z]{3}")) {
            send(response, 400, Map.of("error", "Send JSON with cents above 0 and a currency such as EUR."));
            return;
        }
        Reservation reservation = IdempotencyFilter.reservation(request).orElseThrow();
        Payment payment = charge(reservation.downstreamKey("charge"), cents, currency);
        send(response, 201, payment);
    }

    /** Stands for a provider that takes idempotency keys. */
    private Payment charge(String key, int cents, String currency) {
        return paymentsByKey.computeIfAbsent(key, unused -> new Payment(lastId.incrementAndGet(), cents, currency));
    }

    private static JsonNode read(HttpServletRequest request) throws IOException {
        try {
            return JSON.readTree(request.getInputStream());
        } catch (JacksonException e) {
            return JSON.missingNode();
        }
    }

    private static void send(HttpServletResponse response, int status, Object body) throws IOException {
        response.setStatus(status);
        response.setContentType("application/json");
        response.getOutputStream().write(JSON.writeValueAsBytes(body));
    }
}
