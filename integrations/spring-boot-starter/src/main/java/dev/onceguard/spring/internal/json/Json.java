package dev.onceguard.spring.internal.json;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.SerializationFeature;
import com.fasterxml.jackson.databind.json.JsonMapper;
import dev.onceguard.PayloadFingerprint;
import dev.onceguard.ResultCodec;
import dev.onceguard.json.Jackson2Codec;
import dev.onceguard.json.Jackson3Codec;
import dev.onceguard.json.JsonFingerprint;
import java.lang.reflect.Type;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.factory.BeanFactory;
import org.springframework.core.ResolvableType;
import org.springframework.util.ClassUtils;

/** The application's mapper: Jackson 3's if it has one, else Jackson 2's, else a plain one. */
public final class Json {

    private static final JsonFingerprint FINGERPRINTS = JsonFingerprint.create();

    private final Function<Type, ResultCodec<Object>> codecs;
    private final ResultCodec<Object> anything;

    public Json(BeanFactory beans) {
        Function<Type, ResultCodec<Object>> three =
                ClassUtils.isPresent("tools.jackson.databind.json.JsonMapper", null) ? Jackson3.codecs(beans) : null;
        this.codecs = three != null ? three : jackson2(beans);
        this.anything = codecs.apply(Object.class);
    }

    public ResultCodec<Object> codec(ResolvableType type) {
        Class<?> raw = type.toClass();
        return raw == void.class || raw == Void.class ? anything : codecs.apply(resolved(type));
    }

    public PayloadFingerprint fingerprint(@Nullable Object value) {
        try {
            return FINGERPRINTS.of(value == null ? "null".getBytes(UTF_8) : anything.encode(value));
        } catch (Exception e) {
            // Its message may quote the payload.
            throw new IllegalArgumentException("The mapper cannot write a "
                    + requireNonNull(value).getClass().getName() + " ("
                    + e.getClass().getSimpleName()
                    + "), so a repeat cannot be compared with it. Name what counts in the annotation's fingerprint.");
        }
    }

    /** With the type variables of a generic base class filled in. */
    private static Type resolved(ResolvableType type) {
        return type.hasGenerics() && !type.hasUnresolvableGenerics()
                ? ResolvableType.forClassWithGenerics(
                                type.toClass(),
                                Stream.of(type.getGenerics())
                                        .map(each -> ResolvableType.forType(resolved(each)))
                                        .toArray(ResolvableType[]::new))
                        .getType()
                : type.getType() instanceof java.lang.reflect.ParameterizedType ? type.getType() : type.toClass();
    }

    private static Function<Type, ResultCodec<Object>> jackson2(BeanFactory beans) {
        ObjectMapper mapper = beans.getBeanProvider(ObjectMapper.class)
                .getIfUnique(() -> JsonMapper.builder()
                        .findAndAddModules()
                        .disable(SerializationFeature.WRITE_DATES_AS_TIMESTAMPS)
                        .build());
        return type -> Jackson2Codec.of(mapper, type);
    }

    /** Apart, since Jackson 3 may be absent. */
    private static final class Jackson3 {
        static @Nullable Function<Type, ResultCodec<Object>> codecs(BeanFactory beans) {
            var mapper = beans.getBeanProvider(tools.jackson.databind.json.JsonMapper.class)
                    .getIfUnique();
            return mapper == null ? null : type -> Jackson3Codec.of(mapper, type);
        }
    }
}
