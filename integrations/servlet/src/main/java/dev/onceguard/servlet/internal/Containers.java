package dev.onceguard.servlet.internal;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import jakarta.servlet.ServletContext;
import jakarta.servlet.ServletException;
import jakarta.servlet.ServletOutputStream;
import jakarta.servlet.ServletRequest;
import jakarta.servlet.ServletResponse;
import jakarta.servlet.ServletResponseWrapper;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.Part;
import java.io.File;
import java.io.IOException;
import java.nio.charset.Charset;
import java.nio.file.Path;
import java.util.Collection;
import java.util.Locale;
import java.util.Objects;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Where containers differ, for the work that the filter has to do in their place. */
public final class Containers {

    private Containers() {}

    /** For a form that names none. The specification says ISO-8859-1. */
    public static Charset formCharset(ServletRequest request) {
        return isJetty(request) ? UTF_8 : ISO_8859_1;
    }

    public static boolean parsesFormOf(HttpServletRequest request) {
        return request.getMethod().equals("POST") || (request.getMethod().equals("PUT") && isJetty(request));
    }

    /** Whether a form's broken field is left out, and broken text replaced. Other containers refuse the form. */
    public static boolean toleratesBrokenForms(ServletRequest request) {
        return request.getServletContext().getServerInfo().startsWith("Apache Tomcat/10");
    }

    /** Whether an upload's fields are in the request's encoding, which the application may set after they were parsed. */
    public static boolean decodesPartsAsRequest(ServletRequest request) {
        return !isJetty(request);
    }

    /** Whether {@link ServletOutputStream#print(String)} follows the response's charset, or keeps to ISO-8859-1. */
    public static boolean printsInCharset(ServletRequest request) {
        return isJetty(request);
    }

    /** Whether the writer turns both halves of a surrogate pair into question marks, and not the pair into one. */
    public static boolean replacesEachSurrogate(ServletRequest request, Charset charset) {
        return charset.equals(ISO_8859_1) && isJetty(request);
    }

    /** The locale of the writer's printf. */
    public static Locale formatLocale(ServletRequest request, ServletResponse response) {
        return isJetty(request) ? response.getLocale() : Locale.getDefault(Locale.Category.FORMAT);
    }

    /** Whether a failure to give parts came from reading them, and not from a servlet with no multipart configuration. */
    public static boolean triedToParse(@Nullable Exception failure) {
        return failure != null
                && failure.getCause() != null
                && Stream.<Throwable>iterate(failure, Objects::nonNull, Throwable::getCause)
                        .limit(10)
                        .noneMatch(cause -> cause.toString().contains("No multipart config"));
    }

    /** An embedded container may have none, or one under /tmp that a cleaner has removed. */
    public static Path tempDirectory(ServletRequest request) {
        return request.getServletContext().getAttribute(ServletContext.TEMPDIR) instanceof File own && own.isDirectory()
                ? own.toPath()
                : Path.of(System.getProperty("java.io.tmpdir"));
    }

    public static Collection<Part> parts(HttpServletRequest request) throws IOException, ServletException {
        if (!isJetty(request)) {
            // Or else Tomcat lists an upload's fields before those of the query.
            request.getParameterNames();
        }
        return request.getParts();
    }

    /**
     * Whether a forward drops the buffered body behind the back of a response's wrappers. Tomcat calls their resetBuffer().
     */
    public static boolean resetsUnseen(ServletRequest request) {
        return isJetty(request);
    }

    /** The only question about its buffer that a container answers: it refuses a new size once it holds content. */
    public static boolean holdsContent(ServletResponse response) {
        ServletResponse bare = bare(response);
        try {
            bare.setBufferSize(bare.getBufferSize());
            return false;
        } catch (IllegalStateException e) {
            return true;
        }
    }

    /** Whether a filter's wrapper is in the way, and has let nothing through to the container. */
    public static boolean hasNothingYet(ServletResponse response) {
        return response instanceof ServletResponseWrapper && !holdsContent(response);
    }

    public static ServletResponse bare(ServletResponse response) {
        return response instanceof ServletResponseWrapper wrapper ? bare(wrapper.getResponse()) : response;
    }

    private static boolean isJetty(ServletRequest request) {
        return request.getServletContext().getServerInfo().startsWith("jetty");
    }
}
