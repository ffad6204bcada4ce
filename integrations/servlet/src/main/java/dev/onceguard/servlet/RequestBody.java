package dev.onceguard.servlet;

import static java.util.Objects.requireNonNullElse;

import jakarta.servlet.ServletException;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.Part;
import java.io.IOException;
import java.util.Collection;
import java.util.Locale;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * A request's body, taken from the container before the application runs.
 *
 * @param content empty if there are parts, or if an earlier filter had the container parse a form
 * @param parts those of an upload that the container parsed, or null
 * @param partsFailure why it parsed none, which the application is to learn if it asks for them
 */
record RequestBody(
        Spool content,
        BodyLifetime lifetime,
        @Nullable Collection<Part> parts,
        @Nullable Exception partsFailure) {

    private RequestBody(Spool content, @Nullable Collection<Part> parts, @Nullable Exception partsFailure) {
        this(content, new BodyLifetime(content), parts, partsFailure);
    }

    /** The caller tells the {@link #lifetime} when the filter returns. */
    static RequestBody read(HttpServletRequest request, long limit, MemoryBudget budget) throws IOException, Refusal {
        BodyReader.checkSize(request.getContentLengthLong(), limit);
        Exception partsFailure = null;
        if (isUpload(request)) {
            try {
                Collection<Part> parts = Containers.parts(request);
                BodyReader.checkSize(sizeOf(parts), limit);
                if (!parts.isEmpty()) {
                    return new RequestBody(Spool.empty(), parts, null);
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
            content = BodyReader.read(request, limit, budget);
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
        return new RequestBody(content, null, partsFailure);
    }

    /** Whether a body of unknown length has been read to its end. */
    private static boolean hadChunks(HttpServletRequest request) throws IOException {
        try {
            return request.getHeader("Transfer-Encoding") != null
                    && request.getHeader("Content-Type") != null
                    && request.getInputStream().isFinished();
        } catch (IllegalStateException readerTaken) {
            return true;
        }
    }

    /** Whether it was the container that took the body, for a form's fields or for an upload that gave no parts. */
    private static boolean wasParsed(HttpServletRequest request, @Nullable Exception partsFailure) {
        if (isForm(request)) {
            long inQuery = Form.countFields(requireNonNullElse(request.getQueryString(), ""));
            return request.getParameterMap().values().stream()
                            .mapToLong(values -> values.length)
                            .sum()
                    > inQuery;
        }
        // An upload without parts is little more than its boundary, which its content type holds too.
        return isUpload(request)
                && (Containers.triedToParse(partsFailure)
                        || request.getContentLengthLong()
                                <= request.getContentType().length());
    }

    /** Returns the request with this body unread. */
    BufferedRequest openFor(HttpServletRequest request) {
        return new BufferedRequest(request, this, null);
    }

    /** Calls one of the filter's functions. If that turns to the body it may load all of it, so it waits for its turn. */
    <T extends @Nullable Object> T showTo(
            Function<? super HttpServletRequest, T> function, HttpServletRequest request, WorkingMemory memory)
            throws Refusal {
        try (WorkingMemory.Turn turn = memory.turnFor(parts == null ? content.size() : sizeOf(parts))) {
            T result;
            try {
                result = function.apply(new BufferedRequest(request, this, turn));
            } catch (RuntimeException e) {
                turn.refuseIfMissed();
                throw e;
            }
            // A function that swallowed the failure and found no key must not let the request run unguarded.
            turn.refuseIfMissed();
            return result;
        }
    }

    private static long sizeOf(Collection<Part> parts) {
        return parts.stream().mapToLong(Part::getSize).sum();
    }

    static boolean isForm(HttpServletRequest request) {
        return hasType(request, "application/x-www-form-urlencoded");
    }

    static boolean isUpload(HttpServletRequest request) {
        return hasType(request, "multipart/form-data");
    }

    static boolean hasType(HttpServletRequest request, String start) {
        // Jetty's getContentType() throws if it does not know the charset.
        String type = request.getHeader("Content-Type");
        return type != null && type.strip().toLowerCase(Locale.ROOT).startsWith(start);
    }
}
