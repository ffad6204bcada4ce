package dev.onceguard.httpcontract;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.List;
import java.util.stream.Stream;

/**
 * What a client sends.
 *
 * @param body one character for each byte
 */
public record Request(String method, String target, List<String> headers, String body, boolean inChunks) {
    public static final String FORM = "application/x-www-form-urlencoded";

    public static Request post() {
        return post("text/plain", "amount=10");
    }

    public static Request post(String contentType, String text) {
        List<String> headers = List.of("Idempotency-Key: k1", "Caller: ann", "Content-Type: " + contentType);
        return new Request("POST", "/orders", headers, "", false).text(text);
    }

    public static Request form(String fields) {
        return post(FORM, fields);
    }

    /** An upload to the route whose parts the server parses. */
    public static Request upload(String boundary, String... parts) {
        StringBuilder body = new StringBuilder();
        for (String part : parts) {
            body.append("--").append(boundary).append("\r\n").append(part).append("\r\n");
        }
        return post("multipart/form-data; boundary=" + boundary, body + "--" + boundary + "--\r\n")
                .to("/uploads");
    }

    public static String field(String name, String value) {
        return "Content-Disposition: form-data; name=\"" + name + "\"\r\n\r\n" + value;
    }

    public static String file(String name, String fileName, String content) {
        return "Content-Disposition: form-data; name=\"" + name + "\"; filename=\"" + fileName
                + "\"\r\nContent-Type: text/csv\r\n\r\n" + content;
    }

    public Request by(String method) {
        return new Request(method, target, headers, body, inChunks);
    }

    public Request to(String target) {
        return new Request(method, target, headers, body, inChunks);
    }

    public Request text(String text) {
        return bytes(new String(text.getBytes(UTF_8), ISO_8859_1));
    }

    public Request bytes(String body) {
        return new Request(method, target, headers, body, inChunks);
    }

    public Request chunked() {
        return new Request(method, target, headers, body, true);
    }

    public Request with(String name, String value) {
        return without(name).plus(name, value);
    }

    public Request plus(String name, String value) {
        List<String> more =
                Stream.concat(headers.stream(), Stream.of(name + ": " + value)).toList();
        return new Request(method, target, more, body, inChunks);
    }

    public Request without(String name) {
        List<String> fewer =
                headers.stream().filter(line -> !line.startsWith(name + ":")).toList();
        return new Request(method, target, fewer, body, inChunks);
    }

    public String head() {
        return method + " " + target + " HTTP/1.1\r\nHost: localhost\r\n" + String.join("\r\n", headers) + "\r\n"
                + (inChunks ? "Transfer-Encoding: chunked" : "Content-Length: " + body.length()) + "\r\n\r\n";
    }

    public String wire() {
        return head() + (inChunks ? (body.isEmpty() ? "" : chunk(body)) + chunk("") : body);
    }

    public static String chunk(String bytes) {
        return Integer.toHexString(bytes.length()) + "\r\n" + bytes + "\r\n";
    }
}
