package dev.onceguard.servlet;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.List;
import java.util.stream.Stream;

/**
 * What a client sends.
 *
 * @param body one character for each byte
 */
record Request(String method, String target, List<String> headers, String body, boolean inChunks) {
    static final String FORM = "application/x-www-form-urlencoded";

    static Request post() {
        return post("text/plain", "amount=10");
    }

    static Request post(String contentType, String text) {
        List<String> headers = List.of("Idempotency-Key: k1", "Caller: ann", "Content-Type: " + contentType);
        return new Request("POST", "/orders", headers, "", false).text(text);
    }

    static Request form(String fields) {
        return post(FORM, fields);
    }

    /** An upload to the servlet that has a multipart configuration. */
    static Request upload(String boundary, String... parts) {
        StringBuilder body = new StringBuilder();
        for (String part : parts) {
            body.append("--").append(boundary).append("\r\n").append(part).append("\r\n");
        }
        return post("multipart/form-data; boundary=" + boundary, body + "--" + boundary + "--\r\n")
                .to("/uploads");
    }

    static String field(String name, String value) {
        return "Content-Disposition: form-data; name=\"" + name + "\"\r\n\r\n" + value;
    }

    static String file(String name, String fileName, String content) {
        return "Content-Disposition: form-data; name=\"" + name + "\"; filename=\"" + fileName
                + "\"\r\nContent-Type: text/csv\r\n\r\n" + content;
    }

    Request by(String method) {
        return new Request(method, target, headers, body, inChunks);
    }

    Request to(String target) {
        return new Request(method, target, headers, body, inChunks);
    }

    Request text(String text) {
        return bytes(new String(text.getBytes(UTF_8), ISO_8859_1));
    }

    Request bytes(String body) {
        return new Request(method, target, headers, body, inChunks);
    }

    Request chunked() {
        return new Request(method, target, headers, body, true);
    }

    Request with(String name, String value) {
        return without(name).plus(name, value);
    }

    Request plus(String name, String value) {
        List<String> more =
                Stream.concat(headers.stream(), Stream.of(name + ": " + value)).toList();
        return new Request(method, target, more, body, inChunks);
    }

    Request without(String name) {
        List<String> fewer =
                headers.stream().filter(line -> !line.startsWith(name + ":")).toList();
        return new Request(method, target, fewer, body, inChunks);
    }

    String head() {
        return method + " " + target + " HTTP/1.1\r\nHost: localhost\r\n" + String.join("\r\n", headers) + "\r\n"
                + (inChunks ? "Transfer-Encoding: chunked" : "Content-Length: " + body.length()) + "\r\n\r\n";
    }

    String wire() {
        return head() + (inChunks ? (body.isEmpty() ? "" : chunk(body)) + chunk("") : body);
    }

    static String chunk(String bytes) {
        return Integer.toHexString(bytes.length()) + "\r\n" + bytes + "\r\n";
    }
}
