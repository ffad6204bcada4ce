package dev.onceguard.servlet;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.util.Objects.requireNonNullElse;

import jakarta.servlet.ServletException;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.Part;
import java.io.BufferedReader;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.util.Collection;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/**
 * A request's body, taken from the container before the application runs.
 *
 * @param bytes none if there are parts, or if an earlier filter had the container parse a form
 * @param parts those of an upload that the container parsed, or null
 * @param partsFailure why it parsed none, which the application is to learn if it asks for them
 */
@SuppressWarnings("ArrayRecordComponent") // Never compared, and too large to copy.
record RequestBody(
        byte[] bytes,
        @Nullable Collection<Part> parts,
        @Nullable Exception partsFailure) {

    static RequestBody read(HttpServletRequest request, long limit) throws IOException, Refusal {
        checkSize(request.getContentLengthLong(), limit);
        Exception partsFailure = null;
        if (isUpload(request)) {
            try {
                Collection<Part> parts = Containers.parts(request);
                checkSize(parts.stream().mapToLong(Part::getSize).sum(), limit);
                if (!parts.isEmpty()) {
                    return new RequestBody(new byte[0], parts, null);
                }
            } catch (IOException | ServletException | RuntimeException e) {
                // As a rule the servlet has no multipart configuration, and the body is still unread.
                partsFailure = e;
            }
        }
        boolean sent = request.getContentLengthLong() > 0;
        byte[] bytes;
        try {
            sent |= hadChunks(request);
            bytes = readBytes(request, (int) limit + 1);
        } catch (IOException e) {
            // Tomcat closes the stream of an upload that is over its limits. One that broke off must not claim the key.
            if (!(partsFailure instanceof IllegalStateException && partsFailure.getCause() != null)) {
                throw e;
            }
            bytes = new byte[0];
        }
        if (isUpload(request) && partsFailure == null && bytes.length > 0) {
            partsFailure = new IllegalStateException("The servlet has no multipart configuration");
        }
        checkSize(bytes.length, limit);
        if (bytes.length == 0 && sent && !wasParsed(request, partsFailure)) {
            throw new IllegalStateException(
                    "An earlier filter has used up the request's body, so a retry cannot be told"
                            + " from another request. Put the IdempotencyFilter before that filter.");
        }
        return new RequestBody(bytes, null, partsFailure);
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
        return new BufferedRequest(request, this);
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

    private static byte[] readBytes(HttpServletRequest request, int most) throws IOException {
        InputStream stream;
        try {
            stream = request.getInputStream();
        } catch (IllegalStateException readerTaken) {
            StringBuilder text = new StringBuilder();
            BufferedReader reader = request.getReader();
            for (int c; text.length() < most && (c = reader.read()) >= 0; ) {
                text.append((char) c);
            }
            return text.toString().getBytes(requireNonNullElse(request.getCharacterEncoding(), ISO_8859_1.name()));
        }
        // readNBytes() ends with a read of no bytes, for which Tomcat waits on the client.
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        byte[] buffer = new byte[4096];
        for (int count; bytes.size() < most && (count = stream.read(buffer)) >= 0; ) {
            bytes.write(buffer, 0, count);
        }
        return bytes.toByteArray();
    }

    private static void checkSize(long size, long limit) throws Refusal {
        if (size > limit) {
            throw Problem.BODY_TOO_LARGE.because("The limit is " + limit + " bytes.");
        }
    }
}
