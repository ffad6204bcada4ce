package dev.onceguard.http;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.onceguard.PayloadFingerprint;
import dev.onceguard.http.internal.format.ContentTypes;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.regex.Pattern;

/** Splits a multipart body into its parts. Text here has one character for each byte. */
final class Multipart {

    private static final Pattern NAME = ContentTypes.parameter("name");
    private static final Pattern FILE_NAME = ContentTypes.parameter("filename\\*?");
    private static final Pattern CONTENT_TYPE = Pattern.compile("(?im)^content-type:\\s*(.*)");

    private Multipart() {}

    /** Returns nothing if the body does not keep to its boundary. */
    static Optional<List<RequestFingerprint.Part>> summarise(String contentType, byte[] body) {
        String text = "\r\n" + new String(body, ISO_8859_1);
        String delimiter = "\r\n--" + ContentTypes.boundary(contentType);
        List<RequestFingerprint.Part> summaries = new ArrayList<>();
        for (int at = text.indexOf(delimiter); at >= 0; ) {
            int start = at + delimiter.length();
            if (text.startsWith("--", start)) {
                return Optional.of(summaries);
            }
            int headEnd = text.indexOf("\r\n\r\n", start);
            at = text.indexOf(delimiter, start);
            if (headEnd < 0 || at < headEnd + 4) {
                break;
            }
            String head = text.substring(start, headEnd);
            summaries.add(new RequestFingerprint.Part(
                    ContentTypes.find(NAME, head),
                    ContentTypes.find(FILE_NAME, head),
                    ContentTypes.find(CONTENT_TYPE, head),
                    head.lines().toList(),
                    PayloadFingerprint.of(text.substring(headEnd + 4, at).getBytes(ISO_8859_1))));
        }
        return Optional.empty();
    }
}
