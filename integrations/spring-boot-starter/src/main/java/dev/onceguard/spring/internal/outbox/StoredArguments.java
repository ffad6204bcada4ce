package dev.onceguard.spring.internal.outbox;

import dev.onceguard.internal.format.Bytes;
import dev.onceguard.spring.internal.aop.Declaration;
import dev.onceguard.spring.internal.aop.GuardedMethod;
import dev.onceguard.spring.internal.json.Json;
import dev.onceguard.spring.internal.result.PayloadCodec;
import java.lang.reflect.Parameter;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;
import org.springframework.core.ResolvableType;

/**
 * The stored form of a resumable method's arguments: a digest of them all, and then each. A later release may have renamed a field, which
 * a mapper would read as zero, or swapped a payer and a payee. The digest and the parameters' names show that.
 */
final class StoredArguments {

    private static final byte[] NULL = {};

    private final GuardedMethod method;
    private final List<String> names = new ArrayList<>();
    private final List<PayloadCodec> codecs = new ArrayList<>();

    /** Throws if a parameter's type cannot be stored. */
    StoredArguments(GuardedMethod method, Json json) {
        this.method = method;
        Declaration declaration = method.declaration;
        for (Parameter parameter : declaration.method.getParameters()) {
            PayloadCodec codec = new PayloadCodec(
                    "The argument " + parameter.getName() + " of " + declaration.name,
                    ResolvableType.forMethodParameter(declaration.method, names.size(), declaration.type),
                    json);
            codec.unreadableType().ifPresent(type -> {
                throw declaration.mistake(
                        "could never be resumed, since a " + type.getName() + " cannot be read back",
                        PayloadCodec.REMEDY + " Of a user, pass the name.");
            });
            names.add(parameter.getName());
            codecs.add(codec);
        }
    }

    byte[] write(@Nullable Object[] arguments) {
        List<byte[]> fields = new ArrayList<>(List.of(namesField(), Bytes.utf8(method.digestOf(arguments))));
        for (int i = 0; i < codecs.size(); i++) {
            Object value = arguments[i];
            fields.add(value == null ? NULL : codecs.get(i).encode(value));
        }
        return Bytes.frame(fields);
    }

    @Nullable
    Object[] read(byte[] stored) throws Exception {
        List<byte[]> fields = Bytes.unframe(ByteBuffer.wrap(stored));
        if (!Arrays.equals(fields.get(0), namesField())) {
            throw changed("parameters, which were (" + Bytes.text(fields.get(0)) + "),");
        }
        @Nullable Object[] arguments = new Object[codecs.size()];
        for (int i = 0; i < arguments.length; i++) {
            byte[] value = fields.get(2 + i);
            arguments[i] = value.length == 0 ? null : codecs.get(i).decode(value);
        }
        if (!method.digestOf(arguments).equals(Bytes.text(fields.get(1)))) {
            throw changed("arguments' fields");
        }
        return arguments;
    }

    private byte[] namesField() {
        return Bytes.utf8(String.join(",", names));
    }

    private IllegalStateException changed(String what) {
        return new IllegalStateException("A call of " + method.declaration.name + " was not resumed, since its " + what
                + " have changed since it was stored. Let the earlier release finish it, or resolve its record.");
    }
}
