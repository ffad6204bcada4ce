package dev.onceguard.servlet;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import dev.onceguard.PayloadFingerprint;
import jakarta.servlet.http.HttpServletRequest;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.function.UnaryOperator;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The default fingerprint, which is part of the stored format. Fields and parts are taken in the order of their names,
 * and those of one name in the order sent.
 */
final class RequestFingerprint {

    private static final Pattern JSON = Pattern.compile("(?i)\\s*(application/|[^;]+\\+)json\\s*(;.*)?");

    private RequestFingerprint() {}

    /** Without {@code ofBytes}, a body that is no form or upload is compared byte for byte. */
    static PayloadFingerprint of(
            HttpServletRequest request,
            RequestBody body,
            @Nullable Function<byte[], PayloadFingerprint> ofBytes,
            WorkingMemory memory)
            throws IOException, Refusal {
        String query = requireNonNullElse(request.getQueryString(), "");
        PayloadFingerprint target = PayloadFingerprint.of(request.getMethod(), request.getRequestURI())
                .and(Form.isWellFormed(query) ? ofFields(fieldsOf(query)) : PayloadFingerprint.of("text", query));
        if (body.parts() != null) {
            return target.and(ofParts(Multipart.summarise(body.parts())));
        }
        Spool content = body.content();
        if (ofBytes == null && !content.isSmall() && !isMultipart(request) && !RequestBody.isForm(request)) {
            return target.and(PayloadFingerprint.ofStream(content.open()));
        }
        try (WorkingMemory.Turn turn = memory.turnFor(content.size())) {
            turn.await();
            turn.refuseIfMissed();
            return target.and(
                    ofWhole(request, query, content.toArray(), ofBytes == null ? PayloadFingerprint::of : ofBytes));
        }
    }

    /** Text that only looks like JSON is compared byte for byte, since the application may see its spacing. */
    static PayloadFingerprint ofJson(
            HttpServletRequest request, byte[] body, Function<byte[], PayloadFingerprint> json) {
        PayloadFingerprint asJson = json.apply(body);
        if (JSON.matcher(requireNonNullElse(request.getHeader("Content-Type"), ""))
                .matches()) {
            return asJson;
        }
        PayloadFingerprint asBytes = PayloadFingerprint.of(body);
        // The first release took all bodies for JSON. The tag keeps any bytes from passing for the digest of a
        // document.
        return asJson.equals(asBytes)
                ? asBytes
                : PayloadFingerprint.of("not JSON").and(asBytes).orFormerly(() -> asJson);
    }

    private static PayloadFingerprint ofWhole(
            HttpServletRequest request, String query, byte[] body, Function<byte[], PayloadFingerprint> ofBytes) {
        if (isMultipart(request)) {
            Optional<List<Multipart.Summary>> parts = Multipart.summarise(request.getContentType(), body);
            if (parts.isPresent()) {
                return ofParts(parts.get());
            }
        } else if (RequestBody.isForm(request)) {
            if (body.length == 0) {
                return ofFields(parsedEarlier(request));
            }
            // With the query, because a form that the container has parsed cannot be told apart from it.
            String text = new String(body, ISO_8859_1);
            if (Form.isWellFormed(text) && Form.isWellFormed(query + "&" + text)) {
                return ofFields(fieldsOf(query + "&" + text));
            }
        }
        return ofBytes.apply(body);
    }

    private static boolean isMultipart(HttpServletRequest request) {
        return RequestBody.hasType(request, "multipart/");
    }

    /** One character for each byte, since decoding could make different bytes equal. */
    private static Map<String, List<String>> fieldsOf(String text) {
        Map<String, List<String>> fields = new TreeMap<>();
        Form.addFields(text, ISO_8859_1, false, fields);
        return fields;
    }

    private static Map<String, List<String>> parsedEarlier(HttpServletRequest request) {
        UnaryOperator<String> asBytes = text -> new String(text.getBytes(UTF_8), ISO_8859_1);
        Map<String, List<String>> fields = new TreeMap<>();
        request.getParameterMap()
                .forEach((name, values) -> fields.put(
                        asBytes.apply(name), Stream.of(values).map(asBytes).toList()));
        return fields;
    }

    private static PayloadFingerprint ofFields(Map<String, List<String>> fields) {
        List<String> pairs = new ArrayList<>();
        fields.forEach((name, values) -> values.forEach(value -> Collections.addAll(pairs, name, value)));
        return PayloadFingerprint.of("fields", pairs.toArray(String[]::new));
    }

    private static PayloadFingerprint ofParts(List<Multipart.Summary> parts) {
        PayloadFingerprint all = PayloadFingerprint.of("parts");
        for (Multipart.Summary part : parts.stream()
                .sorted(Comparator.comparing(Multipart.Summary::name))
                .toList()) {
            all = all.and(PayloadFingerprint.of(part.name(), part.description()))
                    .and(part.content());
        }
        return all;
    }
}
