package dev.onceguard.examples;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.onceguard.IdempotencyKey;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.net.URI;
import java.net.URLEncoder;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.time.Duration;

/** Calls a payment provider over HTTP. */
final class ProviderClient implements Provider {

    private final HttpClient http = HttpClient.newHttpClient();
    private final URI charges;

    ProviderClient(URI charges) {
        this.charges = charges;
    }

    @Override
    public String charge(String idempotencyKey, String card, long cents) throws IOException {
        HttpResponse<String> response = send(HttpRequest.newBuilder(charges)
                .header(IdempotencyKey.HEADER, idempotencyKey)
                .timeout(Duration.ofSeconds(10))
                .POST(HttpRequest.BodyPublishers.ofString("card=" + URLEncoder.encode(card, UTF_8) + "&cents=" + cents))
                .build());
        return switch (response.statusCode()) {
            case 201 -> response.body();
            case 402 -> DECLINED;
            default -> throw new IOException("The provider answered " + response.statusCode());
        };
    }

    private HttpResponse<String> send(HttpRequest request) throws IOException {
        try {
            return http.send(request, HttpResponse.BodyHandlers.ofString());
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw new InterruptedIOException("Interrupted while waiting for the provider");
        }
    }
}
