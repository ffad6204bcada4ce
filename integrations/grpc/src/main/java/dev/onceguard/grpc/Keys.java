package dev.onceguard.grpc;

import com.google.protobuf.Descriptors.Descriptor;
import com.google.protobuf.Descriptors.FieldDescriptor;
import com.google.protobuf.Message;
import dev.onceguard.IdempotencyKey;
import dev.onceguard.InvalidKeyException;
import dev.onceguard.http.HttpRules;
import io.grpc.Metadata;
import io.grpc.MethodDescriptor;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Finds a call's key: in its metadata, or in the {@code request_id} of AIP-155. */
record Keys(boolean readsRequestId, Predicate<MethodDescriptor<?, ?>> required) {

    static final Metadata.Key<String> METADATA = Metadata.Key.of("idempotency-key", Metadata.ASCII_STRING_MARSHALLER);

    /** GetOrder, but not GetOrCreateOrder. */
    private static final Pattern GETTER = Pattern.compile(".*/([Bb]atch)?[Gg]et(?!.*(Or|And)[A-Z])([A-Z].*)?");

    /** A read only if it has pages too: ListItemForSale writes. */
    private static final Pattern LISTER =
            Pattern.compile(".*/([Ll]ist|[Ss]earch|[Qq]uery)(?!.*(Or|And)[A-Z])([A-Z].*)?");

    /** False if the call is known to have no key before its request has come. */
    boolean mayBeIn(MethodDescriptor<?, ?> method, Metadata headers) {
        return headers.containsKey(METADATA)
                || !(method.getRequestMarshaller() instanceof MethodDescriptor.PrototypeMarshaller<?> marshaller)
                || fieldOf(method, marshaller.getMessagePrototype()) != null;
    }

    /** Throws {@link InvalidKeyException} for a malformed key, or two different ones. */
    Optional<IdempotencyKey> find(MethodDescriptor<?, ?> method, Metadata headers, Object request) {
        List<String> values = new ArrayList<>();
        Optional.ofNullable(headers.getAll(METADATA)).ifPresent(all -> all.forEach(values::add));
        Optional<IdempotencyKey> inMetadata = HttpRules.parseKey(values);
        Optional<IdempotencyKey> inRequest = requestId(method, request).map(IdempotencyKey::of);
        if (inMetadata.isPresent() && inRequest.isPresent() && !inMetadata.equals(inRequest)) {
            throw new InvalidKeyException(
                    "The idempotency-key metadata and the request_id differ. Send one of them, or the same in both.");
        }
        return inMetadata.or(() -> inRequest);
    }

    Optional<String> requestId(MethodDescriptor<?, ?> method, Object request) {
        return Optional.ofNullable(fieldOf(method, request))
                .map(field -> (String) ((Message) request).getField(field))
                .filter(id -> !id.isEmpty());
    }

    /** The field of this request that holds a key when it is set. */
    @Nullable
    FieldDescriptor fieldOf(MethodDescriptor<?, ?> method, @Nullable Object request) {
        if (!readsRequestId || !(request instanceof Message message)) {
            return null;
        }
        Descriptor type = message.getDescriptorForType();
        FieldDescriptor field = type.findFieldByName("request_id");
        return field != null
                        && field.getType() == FieldDescriptor.Type.STRING
                        && !field.isRepeated()
                        && !isRead(method, type)
                ? field
                : null;
    }

    /** There a request_id names what to look up, and a replay would answer every later poll with the first one's state. */
    private boolean isRead(MethodDescriptor<?, ?> method, Descriptor request) {
        String name = method.getFullMethodName();
        return !required.test(method)
                && (GETTER.matcher(name).matches()
                        || (request.findFieldByName("page_token") != null
                                && LISTER.matcher(name).matches()));
    }
}
