package dev.onceguard.servlet;

import dev.onceguard.Outcome;
import dev.onceguard.ResultCodec;
import dev.onceguard.ResultUnavailableException;
import dev.onceguard.StoredResponse;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;

/**
 * Sends a stored response. Some answers are more than a status, headers and bytes. The rest is stored under names that
 * start with a colon, which no header may, and one that is not known here makes the answer unavailable.
 */
final class Replay {

    /** The headers that were added to whatever filters further out had set. The others replaced that. */
    static final String ADDED = ":added";

    /** The body went through the writer, in this charset. */
    static final String WRITER = ":writer";

    /** The application called sendError, with this message if there is a value. */
    static final String ERROR = ":error";

    /** The application called sendRedirect with this location, which {@link #KEEPS_BODY} may follow. */
    static final String REDIRECT = ":redirect";

    static final String KEEPS_BODY = "keeps-body";

    /** The application called reset, which also dropped the headers of filters further out. */
    static final String RESET = ":reset";

    /** What the container sends after an exception or a timeout. */
    static final StoredResponse CONTAINERS_ERROR = StoredResponse.of(500, Map.of(ERROR, List.of()), new byte[0]);

    private static final Set<String> MARKS = Set.of(ADDED, WRITER, ERROR, REDIRECT, RESET);

    private Replay() {}

    static Map<String, List<String>> headersOf(HttpServletResponse response) {
        Map<String, List<String>> headers = new TreeMap<>(String.CASE_INSENSITIVE_ORDER);
        response.getHeaderNames().forEach(name -> headers.put(name, List.copyOf(response.getHeaders(name))));
        return headers;
    }

    /** {@code outerHeaders} are those of filters further out. A framework may since have added the same ones as in the first run. */
    static void send(StoredResponse stored, HttpServletResponse response, Map<String, List<String>> outerHeaders)
            throws IOException {
        Map<String, List<String>> headers = stored.headers();
        List<String> added = headers.getOrDefault(ADDED, List.of());
        if (headers.containsKey(RESET)) {
            response.reset();
        }
        response.setStatus(stored.status());
        response.setHeader(IdempotencyFilter.REPLAYED_HEADER, "true");
        headers.forEach((name, values) -> {
            if (added.contains(name)) {
                List<String> addedAgain = new ArrayList<>(response.getHeaders(name));
                addedAgain.removeAll(outerHeaders.getOrDefault(name, List.of()));
                values.stream()
                        .filter(value -> !addedAgain.contains(value))
                        .forEach(value -> response.addHeader(name, value));
            } else if (!MARKS.contains(name)) {
                setHeader(response, name, values);
            }
        });
        writeBody(stored, response);
        List<String> error = headers.get(ERROR);
        List<String> redirect = headers.get(REDIRECT);
        if (error != null && error.isEmpty()) {
            response.sendError(stored.status());
        } else if (error != null) {
            response.sendError(stored.status(), error.get(0));
        } else if (redirect != null && redirect.size() == 1 && stored.status() == HttpServletResponse.SC_FOUND) {
            response.sendRedirect(redirect.get(0));
        } else if (redirect != null) {
            response.sendRedirect(redirect.get(0), stored.status(), !redirect.contains(KEEPS_BODY));
        }
    }

    static void setHeader(HttpServletResponse response, String name, List<String> values) {
        response.setHeader(name, values.isEmpty() ? null : values.get(0));
        values.stream().skip(1).forEach(value -> response.addHeader(name, value));
    }

    /** Throws {@link ResultUnavailableException} if there is nothing that can be sent. */
    static StoredResponse read(Outcome.Replay replay) {
        StoredResponse stored = replay.value(ResultCodec.response());
        if (stored == null
                || stored.headers().keySet().stream().anyMatch(name -> name.startsWith(":") && !MARKS.contains(name))) {
            throw new ResultUnavailableException("The request ran before, but its answer was not kept.", null);
        }
        return stored;
    }

    /** The same way as the first time, since a filter further out may treat the two differently. */
    private static void writeBody(StoredResponse stored, HttpServletResponse response) throws IOException {
        List<String> charset = stored.headers().get(WRITER);
        byte[] body = stored.body();
        if (charset != null) {
            if (!charset.get(0).equalsIgnoreCase(response.getCharacterEncoding())) {
                response.setCharacterEncoding(charset.get(0));
            }
            response.getWriter().write(new String(body, charset.get(0)));
        } else if (body.length > 0) {
            response.getOutputStream().write(body);
        }
    }
}
