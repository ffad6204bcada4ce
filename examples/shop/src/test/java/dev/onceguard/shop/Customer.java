package dev.onceguard.shop;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.util.Base64;

/** Orders over HTTP. */
record Customer(int port, String name) {

    private static final HttpClient CLIENT = HttpClient.newHttpClient();

    HttpResponse<String> order(String key, String json) throws Exception {
        return post("/orders", key, json);
    }

    HttpResponse<String> post(String path, String key, String json) throws Exception {
        return CLIENT.send(
                HttpRequest.newBuilder(URI.create("http://127.0.0.1:" + port + path))
                        .header(
                                "Authorization",
                                "Basic " + Base64.getEncoder().encodeToString((name + ":" + name).getBytes(UTF_8)))
                        .header("Content-Type", "application/json")
                        .header("Idempotency-Key", key)
                        .POST(HttpRequest.BodyPublishers.ofString(json))
                        .build(),
                HttpResponse.BodyHandlers.ofString());
    }
}
