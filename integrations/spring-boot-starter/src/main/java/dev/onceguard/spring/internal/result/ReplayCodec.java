package dev.onceguard.spring.internal.result;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JavaType;
import dev.onceguard.ResultCodec;
import dev.onceguard.StoredResponse;
import dev.onceguard.spring.internal.json.Declared;
import dev.onceguard.spring.internal.json.Json;
import dev.onceguard.spring.internal.json.KotlinClass;
import dev.onceguard.spring.internal.json.Opener;
import dev.onceguard.spring.internal.json.Scalar;
import dev.onceguard.spring.internal.json.UnfitValueException;
import java.lang.reflect.Modifier;
import java.util.Arrays;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.stream.Stream;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.jspecify.annotations.Nullable;
import org.springframework.core.ResolvableType;

/**
 * Stores a result only in a form that it has just read back as the same value. That is the mapper's JSON where it can
 * be, which the first release also wrote and reads, and else {@link FieldWriter}'s.
 */
public final class ReplayCodec implements ResultCodec<Object> {

    public static final String REMEDY = "Declare the result's own class or a sealed type, with fields that hold data.";

    private static final Log LOG = LogFactory.getLog(ReplayCodec.class);

    /** Open interfaces, but their library has the classes that are used. */
    private static final Set<String> PAGES = Set.of(
            "org.springframework.data.domain.Page",
            "org.springframework.data.domain.Pageable",
            "org.springframework.data.domain.Slice");

    /** @param whole false if it lacks a lazy association that matters to its reader */
    @SuppressWarnings("ArrayRecordComponent") // It is never compared.
    record Copy(byte[] bytes, boolean whole) {}

    private final String owner;
    private final JavaType declared;
    private final boolean rendered;
    private final Json json;
    private final ResultCodec<Object> mapper;

    /**
     * @param owner the method, for the log
     * @param rendered whether the result's only use is that the mapper writes it, so that nothing else of it matters
     */
    public ReplayCodec(String owner, ResolvableType type, boolean rendered, Json json) {
        this.owner = owner;
        this.declared = Declared.of(type);
        this.rendered = rendered;
        this.json = json;
        this.mapper = json.codec(Json.resolved(type));
    }

    @Override
    public byte[] encode(Object value) throws Exception {
        return copyOrWarn(value).bytes();
    }

    Copy copyOrWarn(Object value) throws Exception {
        try {
            return faithful(value);
        } catch (Exception | StackOverflowError e) {
            LOG.warn(
                    "The result of " + owner + " is not kept, so a retry that needs it gets 410. A replay would differ,"
                            + " since " + UnfitValueException.reasonOf(e) + ". " + REMEDY);
            throw e;
        }
    }

    @Override
    public Object decode(byte[] bytes) throws Exception {
        if (FieldReader.reads(bytes)) {
            return FieldReader.read(bytes, declared, json);
        }
        try {
            return mapper.decode(bytes);
        } catch (Exception e) {
            StoredResponse resolved = attempt(() -> ResultCodec.response().decode(bytes));
            if (resolved == null || resolved.status() >= 300) {
                throw e;
            }
            return valueOf(resolved.body());
        }
    }

    /** An operator resolves a controller's record with a response, and cannot tell that it is one of those that hold a value. */
    private Object valueOf(byte[] body) throws Exception {
        if (declared.hasRawClass(String.class)) {
            return new String(body, UTF_8);
        }
        return declared.hasRawClass(byte[].class)
                ? body
                : mapper.decode(body.length == 0 ? "null".getBytes(UTF_8) : body);
    }

    /** Returns the declared type, or one of its type arguments, of which no value can be made again. */
    public Optional<Class<?>> unreadableType() {
        return unreadableIn(declared).findFirst();
    }

    Copy faithful(Object value) throws Exception {
        // First, since the mapper loads the lazy associations that it shows.
        byte[] written = attempt(() -> mapper.encode(value));
        Object read = written == null ? null : attempt(() -> mapper.decode(written));
        // Spring sends a String as it is, and not through the mapper.
        boolean sameWay = rendered && (read instanceof String) == (value instanceof String);
        if (written != null && read != null && sameWay && Arrays.equals(written, attempt(() -> mapper.encode(read)))) {
            return new Copy(written, true);
        }
        FirstAnswer first = new FirstAnswer(value, declared, json);
        boolean whole = !first.hasUnloadedAssociation();
        if (written != null && Boolean.TRUE.equals(attempt(() -> first.isSameAs(read)))) {
            return new Copy(written, whole);
        }
        if (written == null) {
            first.unloadedAssociation().ifPresent(field -> {
                throw new UnfitValueException(
                        field.getDeclaringClass().getName() + "." + field.getName() + " is lazy and not loaded");
            });
        }
        byte[] fields = FieldWriter.write(value, declared, json);
        if (!first.isSameAs(decode(fields))) {
            throw new UnfitValueException("a " + value.getClass().getName() + " does not come back as it was");
        }
        return new Copy(fields, whole);
    }

    private Stream<Class<?>> unreadableIn(JavaType type) {
        Class<?> raw = type.getRawClass();
        if (!type.isContainerType() && !isReadable(raw)) {
            return Stream.of(raw);
        }
        boolean holds = type.isContainerType() || raw == Optional.class || PAGES.contains(raw.getName());
        // A collection's class may be its own element type.
        return holds && !Declared.elementOf(type).hasRawClass(raw)
                ? unreadableIn(Declared.elementOf(type))
                : Stream.empty();
    }

    private boolean isReadable(Class<?> type) {
        return type.isPrimitive()
                || type.isEnum()
                || type == Optional.class
                || Scalar.of(type) != null
                || PAGES.contains(type.getName())
                || KotlinClass.singletonOf(type).isPresent()
                || FieldReader.canMake(type)
                || (type.isSealed() && Stream.of(type.getPermittedSubclasses()).anyMatch(this::isReadable))
                || (Opener.of(type) != null && !Modifier.isAbstract(type.getModifiers()))
                || json.canRead(type);
    }

    /** Null if the mapper fails, which only means that the other form is needed. */
    private static <T> @Nullable T attempt(Callable<T> step) {
        try {
            return step.call();
        } catch (Exception | StackOverflowError e) {
            return null;
        }
    }
}
