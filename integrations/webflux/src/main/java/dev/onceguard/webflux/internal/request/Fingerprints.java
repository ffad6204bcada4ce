package dev.onceguard.webflux.internal.request;

import static java.util.Objects.requireNonNullElse;

import dev.onceguard.PayloadFingerprint;
import dev.onceguard.http.HttpRules;
import dev.onceguard.http.RequestFingerprint;
import dev.onceguard.http.internal.format.ContentTypes;
import dev.onceguard.webflux.internal.Threads;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.springframework.core.io.buffer.DataBuffer;
import org.springframework.core.io.buffer.DataBufferUtils;
import org.springframework.core.io.buffer.DefaultDataBufferFactory;
import org.springframework.http.HttpHeaders;
import org.springframework.http.codec.multipart.FilePart;
import org.springframework.http.codec.multipart.Part;
import org.springframework.http.server.reactive.ServerHttpRequest;
import org.springframework.util.MultiValueMap;
import reactor.core.publisher.Mono;

/** Gives a request to the default fingerprint: its bytes, or what an earlier filter has had parsed, as one against CSRF does. */
public final class Fingerprints {
    private Fingerprints() {}

    public static Mono<PayloadFingerprint> of(BufferedExchange exchange, HttpRules rules) {
        ServerHttpRequest request = exchange.getRequest();
        String type = request.getHeaders().getFirst(HttpHeaders.CONTENT_TYPE);
        RequestFingerprint head = rules.fingerprint(
                request.getMethod().name(),
                request.getURI().getRawPath(),
                request.getURI().getRawQuery(),
                type);
        if (!exchange.body.isEmpty()) {
            return exchange.body.fingerprint(head);
        }
        Mono<PayloadFingerprint> parsed = Mono.empty();
        if (ContentTypes.isForm(type)) {
            parsed = exchange.getFormData()
                    .filter(form -> !form.isEmpty())
                    .map(form -> head.withParameters(parameters(request.getQueryParams(), form)));
        } else if (ContentTypes.startsWith(type, "multipart/")) {
            parsed = exchange.getMultipartData()
                    .filter(parts -> !parts.isEmpty())
                    .flatMap(parts -> Threads.onBodyThread(() -> head.withParts(summarise(parts))));
        }
        return parsed.switchIfEmpty(Mono.fromSupplier(() -> {
            if (exchange.mayHaveLostBody) {
                throw new IllegalStateException(
                        "An earlier filter has used the request's body up, so it cannot be told from another request."
                                + " Have that filter pass a copy on, or put it after the idempotency filter."
                                + " If the body is meant to be empty, send Content-Length: 0.");
            }
            return head.with(new byte[0]);
        }));
    }

    private static Map<String, String[]> parameters(
            MultiValueMap<String, String> query, MultiValueMap<String, String> form) {
        Map<String, String[]> all = new HashMap<>();
        for (String name :
                Stream.concat(query.keySet().stream(), form.keySet().stream()).toList()) {
            all.put(
                    name,
                    Stream.of(query, form)
                            .flatMap(fields -> fields.getOrDefault(name, List.of()).stream())
                            .map(value -> requireNonNullElse(value, ""))
                            .toArray(String[]::new));
        }
        return all;
    }

    private static List<RequestFingerprint.Part> summarise(MultiValueMap<String, Part> parts) throws IOException {
        List<RequestFingerprint.Part> summaries = new ArrayList<>();
        for (Part part : parts.values().stream().flatMap(List::stream).toList()) {
            List<String> headerLines = new ArrayList<>();
            part.headers().forEach((name, values) -> values.forEach(value -> headerLines.add(name + ":" + value)));
            try (InputStream content =
                    DataBufferUtils.subscriberInputStream(part.content().map(Fingerprints::copyOf), 4)) {
                summaries.add(new RequestFingerprint.Part(
                        part.name(),
                        part instanceof FilePart file ? file.filename() : "",
                        requireNonNullElse(part.headers().getFirst(HttpHeaders.CONTENT_TYPE), ""),
                        headerLines,
                        PayloadFingerprint.ofStream(content)));
            }
        }
        return summaries;
    }

    /** A small part gives all its readers one buffer on the heap, which the first would use up. */
    private static DataBuffer copyOf(DataBuffer shared) {
        ByteBuffer copy = ByteBuffer.allocate(shared.writePosition());
        shared.toByteBuffer(0, copy, 0, shared.writePosition());
        return DefaultDataBufferFactory.sharedInstance.wrap(copy.array());
    }
}
