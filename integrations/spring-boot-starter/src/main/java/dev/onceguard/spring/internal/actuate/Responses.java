package dev.onceguard.spring.internal.actuate;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import dev.onceguard.StoredResponse;
import java.nio.ByteBuffer;
import java.nio.charset.CharacterCodingException;
import java.util.Base64;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import org.springframework.util.InvalidMimeTypeException;
import org.springframework.util.MimeType;

/** An HTTP response, from and to an operator's text. */
final class Responses {

    private static final Set<Integer> WITHOUT_BODY = Set.of(204, 205, 304);

    private Responses() {}

    static StoredResponse read(Answers.Given given) {
        if (given.status() == null || !given.status().matches("[2-5][0-9][0-9]")) {
            throw Refused.badInput("Give the response's status, from 200 to 599, and its body as a string.");
        }
        int status = Integer.parseInt(given.status());
        Map<String, List<String>> headers = new LinkedHashMap<>();
        if (given.location() != null) {
            headers.put("Location", List.of(header("location", given.location())));
        }
        if (given.body() == null && !WITHOUT_BODY.contains(status)) {
            throw Refused.badInput("Give the response's body, which may be an empty string.");
        }
        String body = requireNonNullElse(given.body(), "");
        if (body.isEmpty()) {
            return StoredResponse.of(status, headers, new byte[0]);
        }
        if (WITHOUT_BODY.contains(status)) {
            throw Refused.badInput("A response with the status " + status + " has no body.");
        }
        MimeType type = typeOf(header("contentType", requireNonNullElse(given.contentType(), "application/json")));
        if (type.getSubtype().matches("(.*\\+)?json")) {
            var unused = Values.parse(body, "body is not JSON. Correct it, or give its contentType.");
        } else if (type.getCharset() == null && type.getType().equals("text")) {
            type = new MimeType(type, UTF_8);
        }
        headers.put("Content-Type", List.of(type.toString()));
        return StoredResponse.of(status, headers, body.getBytes(UTF_8));
    }

    static Map<String, Object> show(@Nullable StoredResponse response) {
        if (response == null) {
            return Map.of("value", "null");
        }
        Map<String, Object> fields = new LinkedHashMap<>();
        fields.put("status", response.status());
        fields.put("headers", new LinkedHashMap<>(response.headers()));
        try {
            fields.put(
                    "body",
                    UTF_8.newDecoder().decode(ByteBuffer.wrap(response.body())).toString());
        } catch (CharacterCodingException e) {
            fields.put("bodyInBase64", Base64.getEncoder().encodeToString(response.body()));
        }
        return fields;
    }

    private static MimeType typeOf(String text) {
        try {
            MimeType type = MimeType.valueOf(text);
            if (type.isConcrete()
                    && requireNonNullElse(type.getCharset(), UTF_8).equals(UTF_8)) {
                return type;
            }
        } catch (InvalidMimeTypeException e) {
            // The refusal below says what is wanted.
        }
        throw Refused.badInput("contentType must be a media type in UTF-8, such as text/plain.");
    }

    /** A server refuses a header that is too long, and would do so at each retry. */
    private static String header(String name, String value) {
        if (!value.matches("[ -~]{1,2048}")) {
            throw Refused.badInput(name + " must be 1 to 2,048 printable ASCII characters.");
        }
        return value;
    }
}
