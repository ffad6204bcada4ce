package dev.onceguard.servlet;

import static dev.onceguard.httpcontract.Request.FORM;
import static dev.onceguard.httpcontract.Request.field;
import static dev.onceguard.httpcontract.Request.file;
import static dev.onceguard.httpcontract.Request.form;
import static dev.onceguard.httpcontract.Request.post;
import static dev.onceguard.httpcontract.Request.upload;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.onceguard.httpcontract.Request;
import jakarta.servlet.AsyncContext;
import jakarta.servlet.Filter;
import jakarta.servlet.ReadListener;
import jakarta.servlet.ServletInputStream;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import jakarta.servlet.http.Part;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.TreeMap;
import java.util.stream.Stream;

/** Handlers that answer with what they saw of the request. */
final class Reading {
    private static final String TEXT = "Zoë pays 10 €\nfor two";
    private static final Request TEXT_POST = post("text/plain", TEXT);
    private static final Request FORM_POST =
            form("b=2&a=Zo%C3%AB&b=1&c=x+y%26z&empty=&bare").to("/orders?b=0&q=%E2%82%AC");
    private static final Request UPLOAD =
            upload("xyz", field("note", "Zoë"), file("list", "a.csv", "1,2\r\n".repeat(500)), field("note", "again"));

    private Reading() {}

    interface Look {
        Object at(HttpServletRequest request) throws Exception;
    }

    static Stream<Scenario> scenarios() {
        Filter parameterReader = (request, response, chain) -> {
            request.getParameter("_csrf");
            chain.doFilter(request, response);
        };
        Filter readerTaker = (request, response, chain) -> {
            request.getReader();
            chain.doFilter(request, response);
        };
        Filter encodingSetter = (request, response, chain) -> {
            request.setCharacterEncoding("UTF-8");
            chain.doFilter(request, response);
        };
        return Stream.of(
                sees("stream", TEXT_POST, Reading::stream),
                sees("chunked stream", TEXT_POST.chunked(), Reading::stream),
                sees("large stream", post("application/octet-stream", TEXT.repeat(4000)), Reading::stream),
                sees("empty stream", post().text("").without("Content-Type"), Reading::stream),
                sees(
                        "stream asked for twice",
                        TEXT_POST,
                        r -> r.getInputStream().read() + stream(r)),
                sees(
                        "end of the stream",
                        TEXT_POST,
                        r -> List.of(
                                r.getInputStream().isFinished(),
                                stream(r),
                                r.getInputStream().read(),
                                r.getInputStream().isFinished())),
                sees(
                        "length and type",
                        TEXT_POST,
                        r -> r.getContentLength() + r.getContentType() + r.getCharacterEncoding()),
                sees("length of chunks", TEXT_POST.chunked(), HttpServletRequest::getContentLengthLong),
                sees("reader without a charset", TEXT_POST, Reading::lines),
                sees("reader of JSON", post("application/json", TEXT), Reading::lines),
                sees("reader with a charset", post("text/plain; charset=utf-8", TEXT), Reading::lines),
                sees("reader of an unknown charset", post("text/plain; charset=runes", TEXT), Reading::lines),
                sees("reader asked for twice", TEXT_POST, r -> r.getReader().readLine() + lines(r)),
                sees("reader after a late encoding", TEXT_POST, inUtf8(Reading::lines)),
                sees("reader after the stream", TEXT_POST, r -> stream(r) + lines(r)),
                sees("stream after the reader", TEXT_POST, r -> lines(r) + stream(r)),
                sees("reader", post("text/plain; charset=utf-8", TEXT), Reading::lines)
                        .behind("a filter that took the reader", readerTaker),
                sees("query", TEXT_POST.to("/orders?b=0&q=%E2%82%AC&b=1"), r -> parameters(r) + stream(r)),
                sees("form", FORM_POST, Reading::parameters),
                sees("chunked form", FORM_POST.chunked(), Reading::parameters),
                sees("empty form", form(""), Reading::parameters),
                sees(
                        "form with a charset",
                        FORM_POST.with("Content-Type", FORM + "; charset=UTF-8"),
                        Reading::parameters),
                sees("form in Latin-1", post(FORM + ";charset=ISO-8859-1", "a=Zo%EB"), Reading::parameters),
                sees("form with unescaped text", post(FORM + ";charset=UTF-8", "a=Zoë"), Reading::parameters),
                sees("form after a late encoding", FORM_POST, inUtf8(Reading::parameters)),
                sees("form", FORM_POST, Reading::parameters).through("an encoding filter", encodingSetter),
                sees("form", FORM_POST, Reading::parameters).behind("an encoding filter", encodingSetter),
                sees("form", FORM_POST, Reading::parameters).behind("a filter that read a parameter", parameterReader),
                sees("raw form", FORM_POST, Reading::stream),
                sees("raw form, then parameters", FORM_POST, r -> stream(r) + parameters(r)),
                sees("parameters, then the raw form", FORM_POST, r -> parameters(r) + stream(r)),
                sees("raw malformed form", form("{\"discount\":\"10%\"}"), Reading::stream),
                sees("PATCH form", FORM_POST.by("PATCH"), r -> parameters(r) + stream(r)),
                sees("parts", UPLOAD, Reading::parts),
                sees("chunked parts", UPLOAD.chunked(), Reading::parts),
                sees("one part", UPLOAD, r -> r.getPart("list").getSize()),
                sees("parts as parameters", UPLOAD.to("/uploads?note=first"), Reading::parameters),
                sees(
                        "parts as parameters after a late encoding",
                        UPLOAD.to("/uploads?note=first"),
                        inUtf8(Reading::parameters)),
                sees("parts", UPLOAD, Reading::parts).behind("a filter that read a parameter", parameterReader),
                sees("parts without a configuration", UPLOAD.to("/orders"), Reading::parts),
                sees("raw upload without a configuration", UPLOAD.to("/orders"), Reading::stream),
                sees(
                        "parts over the container's limit",
                        upload("xyz", file("f", "a.csv", "1".repeat(Site.LARGEST_PART + 1))),
                        Reading::parts),
                sees("parts of a plain body", TEXT_POST.to("/uploads"), Reading::parts),
                Scenario.of("read listener", TEXT_POST, Reading::listen),
                Scenario.of(
                        "read listener of a large body",
                        post("text/plain", TEXT.repeat(2000)).chunked(),
                        Reading::listen),
                Scenario.of("read listener of no body", post().text(""), Reading::listen),
                sees("read listener without async", TEXT_POST, r -> {
                    r.getInputStream().setReadListener(new Echo(null, r.getInputStream()));
                    return "accepted";
                }));
    }

    /** Answers with what it saw, or with the type of what was thrown at it. */
    static Handler echo(Look look) {
        return (request, response) -> {
            Object seen;
            try {
                seen = look.at(request);
            } catch (Exception e) {
                seen = e.getClass().isAnonymousClass() ? e.getClass().getSuperclass() : e.getClass();
            }
            response.getOutputStream().write(String.valueOf(seen).getBytes(UTF_8));
        };
    }

    static String stream(HttpServletRequest request) throws IOException {
        return new String(request.getInputStream().readAllBytes(), ISO_8859_1);
    }

    static String parameters(HttpServletRequest request) {
        var all = new TreeMap<String, List<String>>();
        request.getParameterMap().forEach((name, values) -> all.put(name, List.of(values)));
        List<String> each = Collections.list(request.getParameterNames()).stream()
                .sorted()
                .map(name -> name + request.getParameter(name) + List.of(request.getParameterValues(name)))
                .toList();
        return all + " " + each + request.getParameter("absent") + (request.getParameterValues("absent") == null);
    }

    static List<String> parts(HttpServletRequest request) throws Exception {
        List<String> seen = new ArrayList<>();
        for (Part part : request.getParts()) {
            try (var content = part.getInputStream()) {
                seen.add(String.join(
                        " ",
                        part.getName(),
                        part.getSubmittedFileName(),
                        part.getContentType(),
                        new String(content.readAllBytes(), UTF_8)));
            }
        }
        return seen;
    }

    private static Scenario sees(String name, Request request, Look look) {
        return Scenario.of(name, request, echo(look));
    }

    private static String lines(HttpServletRequest request) throws IOException {
        return request.getReader().lines().toList().toString();
    }

    private static Look inUtf8(Look look) {
        return request -> {
            request.setCharacterEncoding("UTF-8");
            return look.at(request) + request.getCharacterEncoding();
        };
    }

    private static void listen(HttpServletRequest request, HttpServletResponse response) throws IOException {
        // Tomcat would keep a buffer of up to 128 KiB for a later request, and so change how that one is framed.
        response.setBufferSize(200_000);
        Echo echo = new Echo(request.startAsync(), request.getInputStream());
        request.getInputStream().setReadListener(echo);
        // A container calls no listener before the servlet has returned.
        echo.seen.write('>');
    }

    private static final class Echo implements ReadListener {
        private final ByteArrayOutputStream seen = new ByteArrayOutputStream();
        private final AsyncContext async;
        private final ServletInputStream in;

        Echo(AsyncContext async, ServletInputStream in) {
            this.async = async;
            this.in = in;
        }

        @Override
        public void onDataAvailable() throws IOException {
            byte[] buffer = new byte[100];
            while (!in.isFinished() && in.isReady()) {
                seen.write(buffer, 0, Math.max(in.read(buffer), 0));
            }
        }

        @Override
        public void onAllDataRead() throws IOException {
            seen.writeTo(async.getResponse().getOutputStream());
            async.complete();
        }

        @Override
        public void onError(Throwable thrown) {
            throw new UncheckedIOException(new IOException(thrown));
        }
    }
}
