package dev.onceguard.servlet;

import static dev.onceguard.servlet.Dispatching.CREATED;
import static dev.onceguard.servlet.Writing.CLOSE_STREAM;
import static dev.onceguard.servlet.Writing.FLUSH;
import static dev.onceguard.servlet.Writing.LARGE;
import static dev.onceguard.servlet.Writing.bytes;
import static dev.onceguard.servlet.Writing.does;
import static dev.onceguard.servlet.Writing.header;
import static dev.onceguard.servlet.Writing.text;

import jakarta.servlet.Filter;
import jakarta.servlet.ServletOutputStream;
import jakarta.servlet.ServletResponse;
import jakarta.servlet.WriteListener;
import jakarta.servlet.http.HttpServletResponse;
import jakarta.servlet.http.HttpServletResponseWrapper;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.io.OutputStreamWriter;
import java.io.PrintWriter;
import java.util.stream.Stream;
import java.util.zip.GZIPOutputStream;

/** Other filters, on either side of the one under test. */
final class Neighbours {
    private static final Filter HEADERS = (request, response, chain) -> {
        HttpServletResponse http = (HttpServletResponse) response;
        http.addHeader("Vary", "Origin");
        http.setHeader("Cache-Control", "no-store");
        chain.doFilter(request, response);
        http.addHeader("After", "1");
    };

    private static final Filter ENCODING = (request, response, chain) -> {
        response.setCharacterEncoding("UTF-8");
        chain.doFilter(request, response);
    };

    private static final Filter GZIP = (request, response, chain) -> {
        ((HttpServletResponse) response).setHeader("Content-Encoding", "gzip");
        try (var gzip = new GZIPOutputStream(response.getOutputStream())) {
            Diverted diverted = new Diverted(response, gzip);
            chain.doFilter(request, diverted);
            diverted.flushBuffer();
        }
    };

    private static final Filter BUFFER = (request, response, chain) -> {
        ByteArrayOutputStream body = new ByteArrayOutputStream();
        Diverted diverted = new Diverted(response, body);
        chain.doFilter(request, diverted);
        diverted.flushBuffer();
        ((HttpServletResponse) response).setHeader("ETag", "\"" + body.size() + "\"");
        response.setContentLength(body.size());
        body.writeTo(response.getOutputStream());
    };

    private static final Filter FOOTER = (request, response, chain) -> {
        response.getWriter().print("<");
        chain.doFilter(request, response);
        response.getWriter().print(">");
    };

    private static final Filter RESCUE = (request, response, chain) -> {
        try {
            chain.doFilter(request, response);
        } catch (IllegalStateException e) {
            response.reset();
            ((HttpServletResponse) response).setStatus(400);
            response.getWriter().print(e.getMessage());
        }
    };

    private Neighbours() {}

    static Stream<Scenario> scenarios() {
        Stream<Scenario> wrapped = Stream.of(
                        Scenario.of("writer", CREATED),
                        does("large stream", bytes(LARGE)),
                        does("flush and close", bytes("a"), FLUSH, bytes("b"), CLOSE_STREAM))
                .flatMap(scenario -> Stream.of(
                        scenario.behind("gzip", GZIP),
                        scenario.through("gzip", GZIP),
                        scenario.behind("a buffer", BUFFER),
                        scenario.through("a buffer", BUFFER)));
        Scenario sameHeaders = does(
                "the same headers", r -> r.addHeader("Vary", "Accept"), header("Cache-Control", "private"), text("a"));
        Scenario throwing = does("exception", text("a"), Writing.THROW);
        return Stream.concat(
                wrapped,
                Stream.of(
                        sameHeaders.behind("headers", HEADERS),
                        sameHeaders.through("headers", HEADERS),
                        does("reset", HttpServletResponse::reset, text("a")).behind("headers", HEADERS),
                        does("error", r -> r.sendError(404)).behind("headers", HEADERS),
                        does("writer", Writing.type("text/plain"), text(Writing.TEXT))
                                .behind("an encoding", ENCODING),
                        does("stream", Writing.type("image/png"), bytes("a")).behind("an encoding", ENCODING),
                        does("writer", text("Zoë")).behind("a frame", FOOTER),
                        does("writer", text("Zoë")).through("a frame", FOOTER),
                        does("exception after the end", Writing.length(4), bytes("paid"), FLUSH, Writing.THROW)
                                .behind("a buffer", BUFFER)
                                .whoseRetry(Scenario.Retry.IS_GONE),
                        does("503 after a close", bytes("paid"), CLOSE_STREAM, Writing.status(503))
                                .behind("a buffer", BUFFER)
                                .whoseRetry(Scenario.Retry.RUNS_AGAIN),
                        does(
                                        "headers after the end",
                                        Writing.length(2),
                                        bytes("ok"),
                                        FLUSH,
                                        header("Late", "1"),
                                        Writing.status(201))
                                .behind("a buffer", BUFFER),
                        throwing.through("a rescue", RESCUE),
                        throwing.behind("a rescue", RESCUE).whoseRetry(Scenario.Retry.IS_GONE)));
    }

    /** Sends the body elsewhere, as compressing and caching filters do. */
    private static final class Diverted extends HttpServletResponseWrapper {
        private final OutputStream target;
        private PrintWriter writer;

        Diverted(ServletResponse response, OutputStream target) {
            super((HttpServletResponse) response);
            this.target = target;
        }

        @Override
        public ServletOutputStream getOutputStream() {
            return new ServletOutputStream() {
                @Override
                public void write(int b) throws IOException {
                    write(new byte[] {(byte) b}, 0, 1);
                }

                @Override
                public void write(byte[] bytes, int offset, int length) throws IOException {
                    target.write(bytes, offset, length);
                }

                @Override
                public boolean isReady() {
                    return true;
                }

                @Override
                public void setWriteListener(WriteListener listener) {
                    throw new UnsupportedOperationException();
                }
            };
        }

        @Override
        public PrintWriter getWriter() throws IOException {
            if (writer == null) {
                writer = new PrintWriter(new OutputStreamWriter(getOutputStream(), getCharacterEncoding()));
            }
            return writer;
        }

        @Override
        public void flushBuffer() {
            if (writer != null) {
                writer.flush();
            }
        }

        @Override
        public void setContentLength(int length) {}

        @Override
        public void setContentLengthLong(long length) {}
    }
}
