package dev.onceguard.servlet.internal.request;

import static java.util.Objects.requireNonNullElse;

import dev.onceguard.http.HttpRules;
import dev.onceguard.http.Refusal;
import dev.onceguard.http.internal.body.BodyReader;
import dev.onceguard.http.internal.body.Spool;
import dev.onceguard.http.internal.body.WorkingMemory;
import dev.onceguard.http.internal.format.ContentTypes;
import dev.onceguard.http.internal.format.Form;
import dev.onceguard.internal.Log;
import dev.onceguard.servlet.internal.Containers;
import jakarta.servlet.AsyncContext;
import jakarta.servlet.AsyncEvent;
import jakarta.servlet.AsyncListener;
import jakarta.servlet.ServletException;
import jakarta.servlet.ServletInputStream;
import jakarta.servlet.ServletRequest;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.Part;
import java.io.IOException;
import java.util.Collection;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/**
 * A request's body, taken from the container before the application runs. It is freed when the request ends: as
 * the filter returns, or else when its asynchronous work is complete.
 *
 * @param content empty if there are parts, or if an earlier filter had the container parse a form
 * @param parts those of an upload that the container parsed, or null
 * @param partsFailure why it parsed none, which the application is to learn if it asks for them
 * @param listening whether it waits for the end of asynchronous work
 */
public record RequestBody(
        Spool content,
        @Nullable Collection<Part> parts,
        @Nullable Exception partsFailure,
        AtomicBoolean listening) implements AsyncListener {

    /** The caller tells it when the {@linkplain #filterReturns filter returns}. */
    public static RequestBody read(HttpServletRequest request, HttpRules rules, AtomicLong budget)
            throws IOException, Refusal {
        rules.checkSize(request.getContentLengthLong());
        Exception partsFailure = null;
        if (isUpload(request)) {
            try {
                Collection<Part> parts = Containers.parts(request);
                rules.checkSize(sizeOf(parts));
                if (!parts.isEmpty()) {
                    return new RequestBody(Spool.empty(), parts, null, new AtomicBoolean());
                }
            } catch (IOException | ServletException | RuntimeException e) {
                // As a rule the servlet has no multipart configuration, and the body is still unread.
                partsFailure = e;
            }
        }
        boolean sent = request.getContentLengthLong() > 0;
        Spool content;
        try {
            sent |= hadChunks(request);
            content = spool(request, rules, budget);
        } catch (IOException e) {
            // Tomcat closes the stream of an upload that is over its limits. One that broke off must not claim the key.
            if (!(partsFailure instanceof IllegalStateException && partsFailure.getCause() != null)) {
                throw e;
            }
            content = Spool.empty();
        }
        if (isUpload(request) && partsFailure == null && content.size() > 0) {
            partsFailure = new IllegalStateException("The servlet has no multipart configuration");
        }
        if (content.size() == 0 && sent && !wasParsed(request, partsFailure)) {
            throw new IllegalStateException(
                    "An earlier filter has used up the request's body, so a retry cannot be told"
                            + " from another request. Put the IdempotencyFilter before that filter.");
        }
        return new RequestBody(content, null, partsFailure, new AtomicBoolean());
    }

    private static Spool spool(HttpServletRequest request, HttpRules rules, AtomicLong budget)
            throws IOException, Refusal {
        Spool content = new Spool(budget, () -> Containers.tempDirectory(request), request.getContentLength());
        BodyReader reader = new BodyReader(rules, content);
        try {
            ServletInputStream stream = streamOf(request);
            if (stream != null) {
                reader.readBytes(stream);
            } else {
                reader.readText(request.getReader(), requireNonNullElse(request.getCharacterEncoding(), "ISO-8859-1"));
            }
            reader.check();
            return content;
        } catch (Throwable e) {
            content.close();
            throw e;
        }
    }

    private static @Nullable ServletInputStream streamOf(HttpServletRequest request) throws IOException {
        try {
            return request.getInputStream();
        } catch (IllegalStateException readerTaken) {
            return null;
        }
    }

    /** Whether a body of unknown length has been read to its end. */
    private static boolean hadChunks(HttpServletRequest request) throws IOException {
        if (request.getHeader("Transfer-Encoding") == null || typeOf(request) == null) {
            return false;
        }
        ServletInputStream stream = streamOf(request);
        return stream == null || stream.isFinished();
    }

    /** Whether it was the container that took the body, for a form's fields or for an upload that gave no parts. */
    private static boolean wasParsed(HttpServletRequest request, @Nullable Exception partsFailure) {
        if (isForm(request)) {
            long inQuery = Form.countFields(requireNonNullElse(request.getQueryString(), ""));
            Collection<String[]> parameters = request.getParameterMap().values();
            return parameters.stream().mapToLong(values -> values.length).sum() > inQuery;
        }
        // An upload without parts is little more than its boundary, which its content type holds too.
        return isUpload(request)
                && (Containers.triedToParse(partsFailure)
                        || request.getContentLengthLong()
                                <= request.getContentType().length());
    }

    /** Returns the request with this body unread. */
    public HttpServletRequest openFor(HttpServletRequest request) {
        return new BufferedRequest(request, this, null);
    }

    interface Look<T> {
        T at(HttpServletRequest request) throws Refusal;
    }

    /** Calls one of the filter's functions. If that turns to the body it may load all of it, so it waits for its turn. */
    <T> T showTo(Look<T> function, HttpServletRequest request, WorkingMemory memory) throws Refusal {
        WorkingMemory.Turn turn = memory.turnFor(parts == null ? content.size() : sizeOf(parts));
        try (turn) {
            return function.at(new BufferedRequest(request, this, turn));
        } finally {
            // A function that swallowed the failure and found no key must not let the request run unguarded.
            turn.refuseIfMissed();
        }
    }

    private static long sizeOf(Collection<Part> parts) {
        return parts.stream().mapToLong(Part::getSize).sum();
    }

    static boolean isForm(HttpServletRequest request) {
        return ContentTypes.isForm(typeOf(request));
    }

    private static boolean isUpload(HttpServletRequest request) {
        return ContentTypes.startsWith(typeOf(request), "multipart/form-data");
    }

    /** Jetty's getContentType() throws if it does not know the charset. */
    static @Nullable String typeOf(HttpServletRequest request) {
        return request.getHeader("Content-Type");
    }

    /** Told at once, since a request no longer says that it is asynchronous after a call of dispatch(). */
    public void wentAsync(AsyncContext context) {
        if (!content.isSmall() && listening.compareAndSet(false, true)) {
            context.addListener(this);
        }
    }

    public void filterReturns(ServletRequest request) {
        if (content.isSmall() || listening.get()) {
            return;
        }
        if (request.isAsyncStarted()) {
            try {
                wentAsync(request.getAsyncContext());
                return;
            } catch (IllegalStateException e) {
                Log.write(System.Logger.Level.DEBUG, "The request has ended meanwhile", e);
            }
        }
        content.close();
    }

    /** It follows a timeout and an error too, after the listeners and error pages that may still read the body. */
    @Override
    public void onComplete(AsyncEvent event) {
        content.close();
    }

    /** A container forgets its listeners with each new cycle. */
    @Override
    public void onStartAsync(AsyncEvent event) {
        event.getAsyncContext().addListener(this);
    }

    @Override
    public void onTimeout(AsyncEvent event) {}

    @Override
    public void onError(AsyncEvent event) {}
}
