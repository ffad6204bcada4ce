package dev.onceguard.webflux.internal.exchange;

import dev.onceguard.StoredResponse;
import dev.onceguard.http.StoragePolicy;
import dev.onceguard.http.internal.format.Marks;
import dev.onceguard.webflux.internal.response.HeaderChanges;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.core.annotation.AnnotatedElementUtils;
import org.springframework.core.codec.CodecException;
import org.springframework.core.codec.DecodingException;
import org.springframework.http.HttpHeaders;
import org.springframework.http.HttpStatusCode;
import org.springframework.http.converter.HttpMessageNotWritableException;
import org.springframework.http.server.reactive.ServerHttpResponse;
import org.springframework.web.ErrorResponse;
import org.springframework.web.bind.annotation.ResponseStatus;
import org.springframework.web.server.ResponseStatusException;

/**
 * An exception that leaves the filter. A handler further out answers it, of which the status and the headers can be seen before they
 * are sent, but never the body.
 *
 * @param status what it is answered with, or if that is not known, what it asks for
 */
record Failure(Throwable error, int status, boolean saysRetryAfter) {
    static Failure of(Throwable error) {
        return new Failure(
                error, statusOf(error), error instanceof ErrorResponse own && saysRetryAfter(own.getHeaders()));
    }

    /** A value is encoded whole before any of it is written, so only the exception tells that there was one. */
    static boolean isOfEncoding(Throwable error) {
        return error instanceof HttpMessageNotWritableException
                || (error instanceof CodecException && !(error instanceof DecodingException) && !isOfAClient(error));
    }

    /** A request of the work's own fails with the same type. Only the checkpoint that WebClient adds tells them apart. */
    private static boolean isOfAClient(Throwable error) {
        return Stream.of(error.getSuppressed())
                .anyMatch(trace -> String.valueOf(trace.getMessage()).contains("[DefaultWebClient]"));
    }

    Failure answeredWith(ServerHttpResponse response) {
        HttpStatusCode sent = response.getStatusCode();
        return new Failure(
                error, sent == null ? status : sent.value(), saysRetryAfter || saysRetryAfter(response.getHeaders()));
    }

    /** Has a replay throw its like, as a servlet's {@code sendError} is repeated. Null if its like would get another answer. */
    @Nullable
    StoredResponse toStored(Map<String, List<String>> headersSoFar, StoragePolicy policy) {
        if (status != statusOf(error)) {
            return null;
        }
        Map<String, List<String>> headers = new HashMap<>(headersSoFar);
        if (error instanceof ErrorResponse own) {
            headers.putAll(HeaderChanges.copyOf(own.getHeaders()));
        }
        headers.keySet().removeIf(name -> name.toLowerCase(Locale.ROOT).startsWith("content-"));
        headers.put(Marks.ERROR, Stream.ofNullable(reason()).toList());
        return StoredResponse.of(status, policy.storedHeaders(headers), new byte[0]);
    }

    private @Nullable String reason() {
        if (error instanceof ResponseStatusException own) {
            return own.getReason();
        }
        ResponseStatus declared = declaredOn(error);
        return declared == null || declared.reason().isEmpty() ? null : declared.reason();
    }

    private static int statusOf(Throwable error) {
        if (error instanceof ErrorResponse own) {
            return own.getStatusCode().value();
        }
        ResponseStatus declared = declaredOn(error);
        return declared == null ? 500 : declared.code().value();
    }

    private static @Nullable ResponseStatus declaredOn(Throwable error) {
        return AnnotatedElementUtils.findMergedAnnotation(error.getClass(), ResponseStatus.class);
    }

    private static boolean saysRetryAfter(HttpHeaders headers) {
        return headers.getFirst(HttpHeaders.RETRY_AFTER) != null;
    }
}
