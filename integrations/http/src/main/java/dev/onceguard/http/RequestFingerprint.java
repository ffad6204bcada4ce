package dev.onceguard.http;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.onceguard.PayloadFingerprint;
import dev.onceguard.http.internal.format.ContentTypes;
import dev.onceguard.http.internal.format.Form;
import java.io.IOException;
import java.io.InputStream;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.BiFunction;
import java.util.function.Function;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The default fingerprint, which is part of the stored format. Fields and parts are taken in the order of their names,
 * and those of one name in the order sent.
 */
public final class RequestFingerprint {

    /** What is compared of a part. A file name or a type that it lacks is empty. */
    public record Part(
            String name, String fileName, String contentType, List<String> headerLines, PayloadFingerprint content) {

        /** The file's name and type, and then the other headers, sorted and with their names in lower case. */
        private String[] description() {
            Stream<String> others = headerLines.stream()
                    .map(line -> line.split(":", 2))
                    .filter(header -> header.length == 2)
                    .map(header -> header[0].strip().toLowerCase(Locale.ROOT) + ":" + header[1].strip())
                    .filter(header -> !header.matches("content-(disposition|type|length):.*"))
                    .sorted();
            return Stream.concat(Stream.of(fileName, contentType), others).toArray(String[]::new);
        }
    }

    private final PayloadFingerprint target;
    private final String query;
    private final String type;
    private final @Nullable BiFunction<String, byte[], PayloadFingerprint> ofBody;

    RequestFingerprint(
            String method,
            String path,
            String query,
            String type,
            @Nullable BiFunction<String, byte[], PayloadFingerprint> ofBody) {
        this.target = PayloadFingerprint.of(method, path)
                .and(Form.isWellFormed(query) ? ofFields(query) : PayloadFingerprint.of("text", query));
        this.query = query;
        this.type = type;
        this.ofBody = ofBody;
    }

    /** Returns the fingerprint with this body. */
    public PayloadFingerprint with(byte[] body) {
        if (ContentTypes.startsWith(type, "multipart/")) {
            Optional<List<Part>> parts = Multipart.summarise(type, body);
            if (parts.isPresent()) {
                return withParts(parts.get());
            }
        } else if (ContentTypes.isForm(type)) {
            // With the query, because a form that a container has parsed cannot be told apart from it.
            String text = new String(body, ISO_8859_1);
            if (Form.isWellFormed(text) && Form.isWellFormed(query + "&" + text)) {
                return target.and(ofFields(query + "&" + text));
            }
        }
        return target.and(ofBody == null ? PayloadFingerprint.of(body) : ofBody.apply(type, body));
    }

    /** Whether the body is only hashed, so that it need not be in memory. */
    public boolean streams() {
        return ofBody == null && !ContentTypes.startsWith(type, "multipart/") && !ContentTypes.isForm(type);
    }

    /** Like {@link #with(byte[])}, which it calls with all of the stream unless this {@link #streams}. */
    public PayloadFingerprint with(InputStream body) throws IOException {
        return streams() ? target.and(PayloadFingerprint.ofStream(body)) : with(body.readAllBytes());
    }

    /** For a form that the server has parsed, whose parameters include those of the query. */
    public PayloadFingerprint withParameters(Map<String, String[]> parameters) {
        UnaryOperator<String> asBytes = text -> new String(text.getBytes(UTF_8), ISO_8859_1);
        Map<String, List<String>> fields = new TreeMap<>();
        parameters.forEach((name, values) ->
                fields.put(asBytes.apply(name), Stream.of(values).map(asBytes).toList()));
        return target.and(ofFields(fields));
    }

    /** For an upload that the server has parsed. */
    public PayloadFingerprint withParts(List<Part> parts) {
        PayloadFingerprint all = PayloadFingerprint.of("parts");
        for (Part part : parts.stream().sorted(Comparator.comparing(Part::name)).toList()) {
            all = all.and(PayloadFingerprint.of(part.name(), part.description()))
                    .and(part.content());
        }
        return target.and(all);
    }

    /** Text that only looks like JSON is compared byte for byte, since the application may see its spacing. */
    static PayloadFingerprint ofJson(String type, byte[] body, Function<byte[], PayloadFingerprint> json) {
        PayloadFingerprint asJson = json.apply(body);
        if (ContentTypes.isJson(type)) {
            return asJson;
        }
        PayloadFingerprint asBytes = PayloadFingerprint.of(body);
        // The first release took all bodies for JSON. The tag keeps bytes from passing for the digest of a document.
        return asJson.equals(asBytes)
                ? asBytes
                : PayloadFingerprint.of("not JSON").and(asBytes).orFormerly(() -> asJson);
    }

    /** One character for each byte, since decoding could make different bytes equal. */
    private static PayloadFingerprint ofFields(String text) {
        return ofFields(new TreeMap<>(Form.parse(text, ISO_8859_1, false)));
    }

    private static PayloadFingerprint ofFields(Map<String, List<String>> fields) {
        List<String> pairs = new ArrayList<>();
        fields.forEach((name, values) -> values.forEach(value -> Collections.addAll(pairs, name, value)));
        return PayloadFingerprint.of("fields", pairs.toArray(String[]::new));
    }
}
