package dev.onceguard.httpcontract;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/**
 * As much of an HTTP/1.1 response as has arrived.
 *
 * @param body one character for each byte
 * @param whole whether a client can tell that there is no more
 */
public record Answer(int status, Map<String, List<String>> headers, String body, boolean whole) {
    public static Answer parse(String wire, boolean closed) {
        Map<String, List<String>> headers = new TreeMap<>(String.CASE_INSENSITIVE_ORDER);
        int headEnd = wire.indexOf("\r\n\r\n");
        if (headEnd < 0) {
            return new Answer(0, headers, "", false);
        }
        int status = Integer.parseInt(wire.substring(9, 12));
        wire.substring(0, headEnd).lines().skip(1).forEach(line -> {
            String[] field = line.split(":", 2);
            headers.computeIfAbsent(field[0], name -> new ArrayList<>()).add(field[1].strip());
        });
        String rest = wire.substring(headEnd + 4);
        if (status < 200) {
            return parse(rest, closed);
        }
        if (status == 204 || status == 304) {
            return new Answer(status, headers, rest, true);
        }
        if (headers.containsKey("Transfer-Encoding")) {
            return unchunk(status, headers, rest);
        }
        List<String> length = headers.get("Content-Length");
        return new Answer(
                status, headers, rest, length == null ? closed : rest.length() >= Long.parseLong(length.get(0)));
    }

    private static Answer unchunk(int status, Map<String, List<String>> headers, String chunks) {
        StringBuilder body = new StringBuilder();
        int at = 0;
        for (int lineEnd = chunks.indexOf("\r\n"); lineEnd >= 0; lineEnd = chunks.indexOf("\r\n", at)) {
            int size = Integer.parseInt(chunks, at, lineEnd, 16);
            if (size == 0) {
                return new Answer(status, headers, body.toString(), true);
            }
            int end = Math.min(lineEnd + 2 + size, chunks.length());
            body.append(chunks, lineEnd + 2, end);
            at = end + 2;
        }
        return new Answer(status, headers, body.toString(), false);
    }

    public String header(String name) {
        return headers.containsKey(name) ? String.join(", ", headers.get(name)) : null;
    }

    public String text() {
        return new String(body.getBytes(ISO_8859_1), UTF_8);
    }

    public boolean replayed() {
        return "true".equals(header("Idempotent-Replayed"));
    }

    public Answer without(String... names) {
        Map<String, List<String>> kept = new TreeMap<>(String.CASE_INSENSITIVE_ORDER);
        kept.putAll(headers);
        List.of(names).forEach(kept::remove);
        return new Answer(status, kept, body, whole);
    }

    @Override
    public String toString() {
        String start = body.substring(0, Math.min(body.length(), 300));
        return "%d %s %d bytes%s: %s".formatted(status, headers, body.length(), whole ? "" : ", cut short", start);
    }
}
