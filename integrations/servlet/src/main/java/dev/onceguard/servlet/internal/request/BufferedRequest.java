package dev.onceguard.servlet.internal.request;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.onceguard.http.internal.body.Spool;
import dev.onceguard.http.internal.body.WorkingMemory;
import dev.onceguard.servlet.internal.Containers;
import jakarta.servlet.ServletException;
import jakarta.servlet.ServletInputStream;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletRequestWrapper;
import jakarta.servlet.http.Part;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStream;
import java.io.InputStreamReader;
import java.io.UnsupportedEncodingException;
import java.lang.ref.SoftReference;
import java.nio.charset.Charset;
import java.util.Collection;
import java.util.Collections;
import java.util.Enumeration;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A request that gives out a body which was read already, by the rules that the container would follow. */
final class BufferedRequest extends HttpServletRequestWrapper {

    private final RequestBody body;

    /** Set for one of the filter's own functions, which keeps it from its first look at the body until it returns. */
    private final WorkingMemory.@Nullable Turn turn;

    private @Nullable String encoding;
    private @Nullable BufferedInput stream;
    private @Nullable BufferedReader reader;

    /** The body's fields. Null until parameters are asked for, and empty if the stream was taken before that. */
    private @Nullable Supplier<Map<String, List<String>>> fields;

    private boolean hasFields;

    BufferedRequest(HttpServletRequest request, RequestBody body, WorkingMemory.@Nullable Turn turn) {
        super(request);
        this.body = body;
        this.turn = turn;
    }

    /** Kept here, since a container ignores it once the body has been read. */
    @Override
    public void setCharacterEncoding(String name) throws UnsupportedEncodingException {
        if (reader == null) {
            charset(name);
            encoding = name;
            super.setCharacterEncoding(name);
        }
    }

    @Override
    public void setCharacterEncoding(Charset charset) {
        encoding = reader == null ? charset.name() : encoding;
    }

    @Override
    public @Nullable String getCharacterEncoding() {
        return encoding != null ? encoding : super.getCharacterEncoding();
    }

    @Override
    public ServletInputStream getInputStream() throws IOException {
        if (reader != null) {
            throw new IllegalStateException("getReader() has already been called for this request");
        }
        if (stream == null) {
            stream = new BufferedInput(unread(), getRequest());
        }
        return stream;
    }

    @Override
    public BufferedReader getReader() throws IOException {
        if (stream != null) {
            throw new IllegalStateException("getInputStream() has already been called for this request");
        }
        if (reader == null) {
            reader = new BufferedReader(new InputStreamReader(
                    unread(), charset(requireNonNullElse(getCharacterEncoding(), ISO_8859_1.name()))));
        }
        return reader;
    }

    private InputStream unread() throws IOException {
        awaitTurn();
        if (body.parts() != null) {
            return Parts.join(getContentType(), body.parts());
        }
        return hasFields ? InputStream.nullInputStream() : body.content().open();
    }

    private void awaitTurn() {
        if (turn != null) {
            turn.await();
            if (turn.wasMissed()) {
                throw new IllegalStateException("Too many large bodies wait to be parsed");
            }
        }
    }

    @Override
    public Collection<Part> getParts() throws IOException, ServletException {
        awaitParts();
        return super.getParts();
    }

    @Override
    public Part getPart(String name) throws IOException, ServletException {
        awaitParts();
        return super.getPart(name);
    }

    private void awaitParts() throws IOException, ServletException {
        if (body.partsFailure() instanceof IOException e) {
            throw e;
        } else if (body.partsFailure() instanceof ServletException e) {
            throw e;
        } else if (body.partsFailure() instanceof RuntimeException e) {
            throw e;
        }
        awaitTurn();
    }

    @Override
    public @Nullable String getParameter(String name) {
        String[] values = getParameterValues(name);
        return values == null ? null : values[0];
    }

    @Override
    public String @Nullable [] getParameterValues(String name) {
        String[] known = requireNonNullElse(super.getParameterValues(name), new String[0]);
        List<String> inBody = fields().getOrDefault(name, List.of());
        // The container has an upload's fields too, last, but in the wrong encoding.
        int kept = body.parts() == null ? known.length : Math.max(0, known.length - inBody.size());
        String[] all =
                Stream.concat(Stream.of(known).limit(kept), inBody.stream()).toArray(String[]::new);
        return all.length == 0 ? null : all;
    }

    @Override
    public Enumeration<String> getParameterNames() {
        return Collections.enumeration(getParameterMap().keySet());
    }

    /** Merged on each call, since a forward or an include adds its own query. */
    @Override
    public Map<String, String[]> getParameterMap() {
        Map<String, String[]> all = new LinkedHashMap<>(super.getParameterMap());
        fields().keySet().forEach(name -> all.put(name, getParameterValues(name)));
        return Collections.unmodifiableMap(all);
    }

    private Map<String, List<String>> fields() {
        Supplier<Map<String, List<String>>> source = fields != null ? fields : findFields();
        Map<String, List<String>> parsed = source.get();
        fields = source;
        hasFields = !parsed.isEmpty();
        return parsed;
    }

    private Supplier<Map<String, List<String>>> findFields() {
        Map<String, List<String>> parsed = new LinkedHashMap<>();
        if (stream == null && reader == null && RequestBody.isForm(this) && Containers.parsesFormOf(this)) {
            boolean strict = !Containers.toleratesBrokenForms(this);
            if (turn == null && !body.content().isSmall()) {
                return largeForm(body.content(), formCharset(), strict);
            }
            awaitTurn();
            Map<String, List<String>> form = body.content().toFields(formCharset(), strict);
            return () -> form;
        } else if (body.parts() != null && encoding != null && Containers.decodesPartsAsRequest(this)) {
            Parts.addFields(body.parts(), formCharset(), parsed);
        }
        return () -> parsed;
    }

    /** Its fields are as large as its body, so they go when the heap runs short, and are parsed again. */
    private static Supplier<Map<String, List<String>>> largeForm(Spool content, Charset charset, boolean strict) {
        var parsed = new AtomicReference<>(new SoftReference<Map<String, List<String>>>(null));
        return () -> {
            Map<String, List<String>> form = requireNonNull(parsed.get()).get();
            if (form == null) {
                try (WorkingMemory.Turn turn = WorkingMemory.SHARED.turnFor(content.size())) {
                    turn.await();
                    form = content.toFields(charset, strict);
                }
                parsed.set(new SoftReference<>(form));
            }
            return form;
        };
    }

    private Charset formCharset() {
        try {
            return getCharacterEncoding() == null ? Containers.formCharset(this) : charset(getCharacterEncoding());
        } catch (UnsupportedEncodingException e) {
            return Containers.formCharset(this);
        }
    }

    private static Charset charset(String name) throws UnsupportedEncodingException {
        try {
            return Charset.forName(name);
        } catch (IllegalArgumentException e) {
            throw new UnsupportedEncodingException(name);
        }
    }
}
