package dev.onceguard.servlet;

import dev.onceguard.Outcome;
import dev.onceguard.ResultCodec;
import dev.onceguard.ResultUnavailableException;
import dev.onceguard.StoredResponse;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import java.io.InputStreamReader;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * Sends a stored response. Some answers are more than a status, headers and bytes. The rest is stored under names that
 * start with a colon, which no header may, and one that is not known here makes the answer unavailable.
 */
final class Replay implements AutoCloseable {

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

    private final int status;
    private final Map<String, List<String>> headers;
    private final Spool body;

    private Replay(int status, Map<String, List<String>> headers, Spool body) {
        this.status = status;
        this.headers = headers;
        this.body = body;
    }

    /** Moves the body to a spool, so that a slow client keeps no copy of it outside the budget. */
    static Replay of(Outcome.Replay found, BodyStorage storage) throws Refusal {
        try (WorkingMemory.Turn turn = WorkingMemory.REPLAYING.turnFor(read(found, ResultCodec.bytes()).length)) {
            turn.await();
            StoredResponse stored = read(found, ResultCodec.response());
            if (stored.headers().keySet().stream().anyMatch(name -> name.startsWith(":") && !MARKS.contains(name))) {
                throw Problem.resultUnavailable();
            }
            byte[] bytes = stored.body();
            Spool body = new Spool(storage, bytes.length);
            body.appendEvenIfDiskIsFull(bytes, 0, bytes.length);
            return new Replay(stored.status(), stored.headers(), body);
        }
    }

    void send(HttpServletResponse response) throws IOException {
        List<String> added = headers.getOrDefault(ADDED, List.of());
        if (headers.containsKey(RESET)) {
            response.reset();
        }
        response.setStatus(status);
        response.setHeader(IdempotencyFilter.REPLAYED_HEADER, "true");
        headers.forEach((name, values) -> {
            if (added.contains(name)) {
                values.forEach(value -> response.addHeader(name, value));
            } else if (!MARKS.contains(name)) {
                setHeader(response, name, values);
            }
        });
        writeBody(response);
        List<String> error = headers.get(ERROR);
        List<String> redirect = headers.get(REDIRECT);
        if (error != null && error.isEmpty()) {
            response.sendError(status);
        } else if (error != null) {
            response.sendError(status, error.get(0));
        } else if (redirect != null && redirect.size() == 1 && status == HttpServletResponse.SC_FOUND) {
            response.sendRedirect(redirect.get(0));
        } else if (redirect != null) {
            response.sendRedirect(redirect.get(0), status, !redirect.contains(KEEPS_BODY));
        }
    }

    static void setHeader(HttpServletResponse response, String name, List<String> values) {
        response.setHeader(name, values.isEmpty() ? null : values.get(0));
        values.stream().skip(1).forEach(value -> response.addHeader(name, value));
    }

    private static <T> T read(Outcome.Replay found, ResultCodec<T> codec) throws Refusal {
        T value;
        try {
            value = found.value(codec);
        } catch (ResultUnavailableException e) {
            value = null;
        }
        if (value == null) {
            throw Problem.resultUnavailable();
        }
        return value;
    }

    /** The same way as the first time, since a filter further out may treat the two differently. */
    private void writeBody(HttpServletResponse response) throws IOException {
        List<String> charset = headers.get(WRITER);
        if (charset != null) {
            if (!charset.get(0).equalsIgnoreCase(response.getCharacterEncoding())) {
                response.setCharacterEncoding(charset.get(0));
            }
            if (body.isSmall()) {
                response.getWriter().write(new String(body.toArray(), charset.get(0)));
            } else {
                new InputStreamReader(body.open(), charset.get(0)).transferTo(response.getWriter());
            }
        } else if (body.size() > 0) {
            body.open().transferTo(response.getOutputStream());
        }
    }

    @Override
    public void close() {
        body.close();
    }
}
