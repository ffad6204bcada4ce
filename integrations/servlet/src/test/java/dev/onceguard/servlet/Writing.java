package dev.onceguard.servlet;

import static dev.onceguard.servlet.Scenario.Retry.IS_GONE;
import static dev.onceguard.servlet.Scenario.Retry.RUNS_AGAIN;
import static java.nio.charset.StandardCharsets.UTF_8;

import jakarta.servlet.http.Cookie;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import java.util.Locale;
import java.util.stream.Stream;

/** Handlers that answer before they return, each as a list of calls on the response. */
final class Writing {
    static final String TEXT = "Zoë paid 10 € 🎫";
    static final String LARGE = "0123456789".repeat(10_000);

    static final Call FLUSH = HttpServletResponse::flushBuffer;
    static final Call CLOSE_STREAM = r -> r.getOutputStream().close();
    static final Call CLOSE_WRITER = r -> r.getWriter().close();
    static final Call THROW = r -> {
        throw new IllegalStateException("The handler broke");
    };

    private Writing() {}

    interface Call {
        void on(HttpServletResponse response) throws IOException;
    }

    static Stream<Scenario> scenarios() {
        Call utf8 = type("text/plain;charset=UTF-8");
        Call reset = HttpServletResponse::reset;
        Call resetBuffer = HttpServletResponse::resetBuffer;
        return Stream.of(
                does("nothing"),
                does("stream", status(201), type("application/json"), bytes(TEXT)),
                does(
                        "single bytes",
                        r -> r.getOutputStream().write(200),
                        r -> r.getOutputStream().write(-1)),
                does("slice", r -> r.getOutputStream().write(TEXT.getBytes(UTF_8), 2, 7)),
                does(
                        "print on the stream",
                        r -> r.getOutputStream().print("Zoë"),
                        r -> r.getOutputStream().println(4.5)),
                does(
                        "print on the stream in UTF-8",
                        utf8,
                        r -> r.getOutputStream().println("Zoë")),
                does("writer without a type", text(TEXT)),
                does("writer without a charset", type("text/plain"), text(TEXT)),
                does("writer of HTML", type("text/html"), text(TEXT)),
                does("writer of JSON", type("application/json"), text(TEXT)),
                does("writer in UTF-8", utf8, text(TEXT)),
                does("writer in UTF-16", type("text/plain;charset=UTF-16"), text(TEXT), text(TEXT)),
                does(
                        "split surrogate pair",
                        utf8,
                        r -> r.getWriter().write(0xD83C),
                        r -> r.getWriter().write(0xDFAB)),
                does(
                        "println and printf",
                        utf8,
                        r -> r.getWriter().println(TEXT),
                        r -> r.getWriter().printf("%d%n", 7).append('x').println()),
                does(
                        "printf in a locale",
                        r -> r.setLocale(Locale.GERMANY),
                        r -> r.getWriter().printf("%.1f", 1.5)),
                does("encoding before the type", r -> r.setCharacterEncoding("UTF-8"), type("text/xml"), text(TEXT)),
                does(
                        "encoding after the writer",
                        type("text/plain"),
                        text(TEXT),
                        r -> r.setCharacterEncoding("UTF-8"),
                        text(TEXT)),
                does("type after the writer", text(TEXT), utf8),
                does("type as a header", header("content-type", "text/csv; charset=utf-8; header=present"), text(TEXT)),
                does("locale", r -> r.setLocale(Locale.CANADA_FRENCH), type("text/plain"), text(TEXT)),
                does("writer after the stream", bytes("a"), refusable(text("b")), bytes("c")),
                does("stream after the writer", text("a"), refusable(bytes("b")), text("c")),
                does("length before", length(5), bytes("12"), bytes("345")),
                does(
                        "length before single bytes",
                        length(2),
                        r -> r.getOutputStream().write(1),
                        r -> r.getOutputStream().write(2)),
                does("length before the writer", utf8, length(TEXT.getBytes(UTF_8).length), text(TEXT)),
                does("length after", bytes("12345"), length(5)),
                does("length after, then a flush", bytes("12345"), length(5), FLUSH),
                does("length as a header", header("Content-Length", "5"), bytes("12345"), FLUSH),
                does("length as a number", r -> r.setIntHeader("content-length", 5), bytes("12345"), FLUSH),
                does("length of a large body", r -> r.setContentLengthLong(LARGE.length()), bytes(LARGE)),
                does(
                        "length of a large text",
                        length(LARGE.length()),
                        text(LARGE),
                        r -> r.getWriter().flush()),
                does(
                        "length, flush, then a header",
                        length(5),
                        bytes("12345"),
                        FLUSH,
                        header("Late", "1"),
                        status(500)),
                does("length of zero", status(201), length(0), FLUSH),
                does("flush", bytes("a"), FLUSH, bytes("b")),
                does("flush of the stream", bytes("a"), r -> r.getOutputStream().flush(), bytes("b")),
                does("flush of the writer", text("a"), r -> r.getWriter().flush(), text("b")),
                does(
                        "check for errors",
                        text("a"),
                        r -> r.getWriter().print(r.getWriter().checkError())),
                does(
                        "head changed after a flush",
                        FLUSH,
                        status(500),
                        header("Late", "1"),
                        type("text/css"),
                        bytes("a")),
                does(
                        "committed or not",
                        r -> r.getWriter().print(r.isCommitted()),
                        FLUSH,
                        r -> r.getWriter().print(r.isCommitted())),
                does("close of the stream", bytes("a"), CLOSE_STREAM),
                does("close of the writer", text("a"), CLOSE_WRITER),
                does("close after a flush", bytes("a"), FLUSH, CLOSE_STREAM, CLOSE_STREAM),
                does(
                        "write after close",
                        bytes("a"),
                        CLOSE_STREAM,
                        refusable(bytes("b")),
                        status(500),
                        header("Late", "1")),
                does("print after close", text("a"), CLOSE_WRITER, text("b")),
                does("reset", status(500), header("Old", "1"), utf8, text(TEXT), reset, status(201), bytes("new")),
                does("reset between two texts", utf8, text("old"), reset, utf8, text(TEXT)),
                does("reset of a length", length(2), bytes("a"), reset, bytes("longer")),
                does("reset of the buffer", header("Kept", "1"), text("old"), resetBuffer, text("new")),
                does(
                        "reset after a flush",
                        bytes("old"),
                        FLUSH,
                        refusable(reset),
                        refusable(resetBuffer),
                        bytes("new")),
                does("overflow of the buffer", bytes(LARGE), header("Late", "1"), bytes("end")),
                does("overflow by the writer", utf8, text(TEXT.repeat(5000))),
                does("large buffer", r -> r.setBufferSize(200_000), bytes(LARGE), header("Late", "1")),
                does("204", status(204), header("ETag", "\"1\"")),
                does("204 flushed", status(204), FLUSH),
                does("204 with a body", status(204), bytes("ignored")),
                does("304 flushed", status(304), r -> r.getOutputStream().flush()),
                does("406", status(406), text("no")),
                does(
                        "headers",
                        header("Location", "/orders/7"),
                        r -> r.addHeader("Link", "<a>"),
                        r -> r.addHeader("link", "<b>"),
                        r -> r.addHeader("Link", "<a>"),
                        r -> r.setDateHeader("Expires", 86_400_000),
                        r -> r.addDateHeader("Seen", 0),
                        r -> r.setIntHeader("Count", 1),
                        r -> r.addIntHeader("Count", 2),
                        header("Twice", "1"),
                        header("Twice", "2"),
                        header("Name", "Zoë"),
                        header("Empty", "")),
                does("header set to null", header("Gone", "1"), header("Gone", null)),
                does(
                        "headers read back",
                        header("A", "1"),
                        r -> r.getWriter().print(r.getHeader("a") + r.getStatus() + r.containsHeader("B"))),
                does("cookie", header("Expires", "0"), r -> r.addCookie(new Cookie("session", "s1")), text("a")),
                does("error", r -> r.sendError(404)),
                does("error with a message", header("Kept", "1"), text("dropped"), r -> r.sendError(400, "<b>Zoë</b>")),
                does("error with a page", r -> r.sendError(Container.STATUS_WITH_ERROR_PAGE, TEXT)),
                does("write after an error", r -> r.sendError(404), refusable(bytes("late")), refusable(FLUSH)),
                does("error after a flush", bytes("a"), FLUSH, refusable(r -> r.sendError(500)), bytes("b")),
                does("server error", r -> r.sendError(503)).whoseRetry(RUNS_AGAIN),
                does("500 with a length", status(500), length(1), bytes("a"), FLUSH)
                        .whoseRetry(RUNS_AGAIN),
                does("redirect", header("Kept", "1"), text("dropped"), r -> r.sendRedirect("/orders/7")),
                does("relative redirect", r -> r.sendRedirect("7?new"), refusable(text("late"))),
                does("redirect after a flush", bytes("a"), FLUSH, refusable(r -> r.sendRedirect("/late")), bytes("b")),
                does("exception before the body", status(201), THROW).whoseRetry(RUNS_AGAIN),
                does("exception after a reset", text("a"), resetBuffer, THROW).whoseRetry(IS_GONE),
                does("500 in place of a body", status(201), bytes("[1,"), reset, status(500), bytes("sorry"))
                        .whoseRetry(IS_GONE),
                does("500 set before the reset", bytes("[1,"), status(500), resetBuffer)
                        .whoseRetry(IS_GONE),
                does("error in place of a body", text("[1,"), r -> r.sendError(500))
                        .whoseRetry(IS_GONE),
                does("503 in place of a body", text("<html>"), r -> r.sendError(503))
                        .whoseRetry(RUNS_AGAIN),
                does("500 in place of a failure's body", status(503), bytes("try"), reset, status(500))
                        .whoseRetry(RUNS_AGAIN),
                does("500 after a reset of nothing", status(201), reset, status(500), bytes("sorry"))
                        .whoseRetry(RUNS_AGAIN),
                does("500 set after its page", text("sorry"), status(500)).whoseRetry(RUNS_AGAIN),
                does("exception", status(201), text("a"), THROW).whoseRetry(IS_GONE),
                does("exception after a flush", text("a"), FLUSH, THROW).whoseRetry(IS_GONE),
                does("events", type("text/event-stream"), text("data: 1\n\n"), FLUSH, text("data: 2\n\n"))
                        .whoseRetry(IS_GONE));
    }

    static Scenario does(String name, Call... calls) {
        return Scenario.of(name, handler(calls));
    }

    static Handler handler(Call... calls) {
        return (request, response) -> {
            for (Call call : calls) {
                call.on(response);
            }
        };
    }

    static Call status(int status) {
        return response -> response.setStatus(status);
    }

    static Call type(String type) {
        return response -> response.setContentType(type);
    }

    static Call length(int length) {
        return response -> response.setContentLength(length);
    }

    static Call header(String name, String value) {
        return response -> response.setHeader(name, value);
    }

    static Call bytes(String text) {
        return response -> response.getOutputStream().write(text.getBytes(UTF_8));
    }

    static Call text(String text) {
        return response -> response.getWriter().print(text);
    }

    /** A call that a container may refuse, which the handler survives. */
    static Call refusable(Call call) {
        return response -> {
            try {
                call.on(response);
            } catch (IOException | IllegalStateException refused) {
                if (!response.isCommitted()) {
                    response.addHeader("Refused", refused.getClass().getSimpleName());
                }
            }
        };
    }
}
