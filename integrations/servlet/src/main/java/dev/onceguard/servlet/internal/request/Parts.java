package dev.onceguard.servlet.internal.request;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import dev.onceguard.PayloadFingerprint;
import dev.onceguard.http.RequestFingerprint;
import dev.onceguard.http.internal.format.ContentTypes;
import jakarta.servlet.http.Part;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.SequenceInputStream;
import java.io.UncheckedIOException;
import java.nio.charset.Charset;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.regex.Pattern;

/** The parts of an upload that the container has parsed. */
final class Parts {

    private static final Pattern WORD = Pattern.compile("\\b[a-z]");

    private Parts() {}

    static List<RequestFingerprint.Part> summarise(Collection<Part> parts) throws IOException {
        List<RequestFingerprint.Part> summaries = new ArrayList<>();
        for (Part part : parts) {
            try (InputStream content = part.getInputStream()) {
                summaries.add(new RequestFingerprint.Part(
                        String.valueOf(part.getName()),
                        requireNonNullElse(part.getSubmittedFileName(), ""),
                        requireNonNullElse(part.getContentType(), ""),
                        part.getHeaderNames().stream()
                                .flatMap(name -> part.getHeaders(name).stream().map(value -> name + ":" + value))
                                .toList(),
                        PayloadFingerprint.ofStream(content)));
            }
        }
        return summaries;
    }

    static void addFields(Collection<Part> parts, Charset charset, Map<String, List<String>> fields) {
        for (Part part : parts) {
            if (part.getSubmittedFileName() == null) {
                try (InputStream content = part.getInputStream()) {
                    fields.computeIfAbsent(part.getName(), unused -> new ArrayList<>())
                            .add(new String(content.readAllBytes(), charset));
                } catch (IOException e) {
                    throw new UncheckedIOException(e);
                }
            }
        }
    }

    /** Puts parsed parts together again, for an application that reads the stream although it could have had them. */
    static InputStream join(String contentType, Collection<Part> parts) throws IOException {
        String delimiter = "--" + ContentTypes.boundary(contentType);
        List<InputStream> pieces = new ArrayList<>();
        String lineEnd = "";
        for (Part part : parts) {
            StringBuilder head = new StringBuilder(lineEnd + delimiter + "\r\n");
            for (String name : part.getHeaderNames()) {
                String capitalised =
                        WORD.matcher(name).replaceAll(first -> first.group().toUpperCase(Locale.ROOT));
                part.getHeaders(name).forEach(value -> head.append(capitalised + ": " + value + "\r\n"));
            }
            pieces.add(new ByteArrayInputStream((head + "\r\n").getBytes(UTF_8)));
            pieces.add(part.getInputStream());
            lineEnd = "\r\n";
        }
        pieces.add(new ByteArrayInputStream((lineEnd + delimiter + "--\r\n").getBytes(UTF_8)));
        return new SequenceInputStream(Collections.enumeration(pieces));
    }
}
