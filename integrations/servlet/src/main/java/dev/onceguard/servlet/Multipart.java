package dev.onceguard.servlet;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import dev.onceguard.PayloadFingerprint;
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
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Goes between the bytes of a multipart body and its parts. Text here has one character for each byte. */
final class Multipart {

    /** What is compared of a part. */
    record Summary(
            String name, String fileName, String contentType, List<String> headerLines, PayloadFingerprint content) {

        /** The file's name and type, and then the other headers, sorted and with their names in lower case. */
        String[] description() {
            Stream<String> others = headerLines.stream()
                    .map(line -> line.split(":", 2))
                    .filter(header -> header.length == 2)
                    .map(header -> header[0].strip().toLowerCase(Locale.ROOT) + ":" + header[1].strip())
                    .filter(header -> !header.matches("content-(disposition|type|length):.*"))
                    .sorted();
            return Stream.concat(Stream.of(fileName, contentType), others).toArray(String[]::new);
        }
    }

    private static final Pattern BOUNDARY = parameter("boundary");
    private static final Pattern NAME = parameter("name");
    private static final Pattern FILE_NAME = parameter("filename\\*?");
    private static final Pattern CONTENT_TYPE = Pattern.compile("(?im)^content-type:\\s*(.*)");

    private Multipart() {}

    static List<Summary> summarise(Collection<Part> parts) throws IOException {
        List<Summary> summaries = new ArrayList<>();
        for (Part part : parts) {
            try (InputStream content = part.getInputStream()) {
                summaries.add(new Summary(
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

    /** Returns nothing if the body does not keep to its boundary. */
    static Optional<List<Summary>> summarise(String contentType, byte[] body) {
        String text = "\r\n" + new String(body, ISO_8859_1);
        String delimiter = "\r\n--" + find(BOUNDARY, contentType);
        List<Summary> summaries = new ArrayList<>();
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
            summaries.add(new Summary(
                    find(NAME, head),
                    find(FILE_NAME, head),
                    find(CONTENT_TYPE, head),
                    head.lines().toList(),
                    PayloadFingerprint.of(text.substring(headEnd + 4, at).getBytes(ISO_8859_1))));
        }
        return Optional.empty();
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
        String delimiter = "--" + find(BOUNDARY, contentType);
        List<InputStream> pieces = new ArrayList<>();
        String lineEnd = "";
        for (Part part : parts) {
            StringBuilder head = new StringBuilder(lineEnd + delimiter + "\r\n");
            for (String name : part.getHeaderNames()) {
                String capitalised = Pattern.compile("\\b[a-z]")
                        .matcher(name)
                        .replaceAll(first -> first.group().toUpperCase(Locale.ROOT));
                part.getHeaders(name)
                        .forEach(value -> head.append(capitalised)
                                .append(": ")
                                .append(value)
                                .append("\r\n"));
            }
            pieces.add(new ByteArrayInputStream((head + "\r\n").getBytes(UTF_8)));
            pieces.add(part.getInputStream());
            lineEnd = "\r\n";
        }
        pieces.add(new ByteArrayInputStream((lineEnd + delimiter + "--\r\n").getBytes(UTF_8)));
        return new SequenceInputStream(Collections.enumeration(pieces));
    }

    private static Pattern parameter(String name) {
        return Pattern.compile("(?i);\\s*+" + name + "\\s*+=\\s*+(?:\"((?:[^\"\\\\]|\\\\.)*+)\"|([^;\\s]*+))");
    }

    private static String find(Pattern pattern, String text) {
        Matcher match = pattern.matcher(text);
        return !match.find() ? "" : match.group(1) != null ? match.group(1) : match.group(2);
    }
}
