package dev.onceguard.servlet;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import jakarta.servlet.ServletException;
import jakarta.servlet.ServletOutputStream;
import jakarta.servlet.ServletRequest;
import jakarta.servlet.ServletResponse;
import jakarta.servlet.ServletResponseWrapper;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.Part;
import java.io.IOException;
import java.nio.charset.Charset;
import java.util.Collection;
import java.util.Locale;

/** Where containers differ, for the work that the filter has to do in their place. */
final class Containers {

    private Containers() {}

    /** For a form that names none. The specification says ISO-8859-1. */
    static Charset formCharset(ServletRequest request) {
        return isJetty(request) ? UTF_8 : ISO_8859_1;
    }

    static boolean parsesFormOf(HttpServletRequest request) {
        return request.getMethod().equals("POST") || (request.getMethod().equals("PUT") && isJetty(request));
    }

    /** Whether {@link ServletOutputStream#print(String)} follows the response's charset, or keeps to ISO-8859-1. */
    static boolean printsInCharset(ServletRequest request) {
        return isJetty(request);
    }

    /** Whether the writer turns both halves of a surrogate pair into question marks, and not the pair into one. */
    static boolean replacesEachSurrogate(ServletRequest request, Charset charset) {
        return charset.equals(ISO_8859_1) && isJetty(request);
    }

    /** The locale of the writer's printf. */
    static Locale formatLocale(ServletRequest request, ServletResponse response) {
        return isJetty(request) ? response.getLocale() : Locale.getDefault(Locale.Category.FORMAT);
    }

    static Collection<Part> parts(HttpServletRequest request) throws IOException, ServletException {
        if (!isJetty(request)) {
            // Or else Tomcat lists an upload's fields before those of the query.
            request.getParameterNames();
        }
        return request.getParts();
    }

    /**
     * Whether a forward drops the buffered body behind the back of a response's wrappers. Tomcat calls their resetBuffer().
     */
    static boolean resetsUnseen(ServletRequest request) {
        return isJetty(request);
    }

    /** The only question about its buffer that a container answers: it refuses a new size once it holds content. */
    static boolean holdsContent(ServletResponse response) {
        ServletResponse bare = bare(response);
        try {
            bare.setBufferSize(bare.getBufferSize());
            return false;
        } catch (IllegalStateException e) {
            return true;
        }
    }

    static ServletResponse bare(ServletResponse response) {
        return response instanceof ServletResponseWrapper wrapper ? bare(wrapper.getResponse()) : response;
    }

    private static boolean isJetty(ServletRequest request) {
        return request.getServletContext().getServerInfo().startsWith("jetty");
    }
}
