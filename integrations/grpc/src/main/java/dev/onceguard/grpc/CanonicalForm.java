package dev.onceguard.grpc;

import com.google.protobuf.ByteString;
import com.google.protobuf.CodedOutputStream;
import com.google.protobuf.Descriptors.Descriptor;
import com.google.protobuf.Descriptors.EnumValueDescriptor;
import com.google.protobuf.Descriptors.FieldDescriptor;
import com.google.protobuf.DynamicMessage;
import com.google.protobuf.InvalidProtocolBufferException;
import com.google.protobuf.Message;
import com.google.protobuf.Struct;
import com.google.protobuf.TypeRegistry;
import com.google.protobuf.WireFormat;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.List;
import java.util.Map;
import java.util.SortedMap;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * One spelling for equal messages, which protobuf's "deterministic" output does not promise across versions. It is the wire format,
 * with fields in the order of their numbers and map entries in the order of their keys' bytes. So names do not count, and a node
 * that does not know a field yet writes it as one that does. Stored fingerprints depend on every byte of it.
 */
final class CanonicalForm {

    /** The parser's own limit on depth starts afresh inside each Any. */
    private static final int DEEPEST_ANY = 4;

    private static final int BUFFER_BYTES = 64;

    private interface Writing {
        void to(CodedOutputStream out) throws IOException;
    }

    private final Descriptor root;
    private @Nullable TypeRegistry types;
    private int openAnys;

    private CanonicalForm(Descriptor root) {
        this.root = root;
    }

    static ByteString of(Message message) {
        return new CanonicalForm(message.getDescriptorForType()).message(message);
    }

    private ByteString message(Message message) {
        SortedMap<Integer, ByteString> fields = new TreeMap<>();
        message.getAllFields().forEach((field, value) -> {
            boolean packedInAny = field.getFullName().equals("google.protobuf.Any.value");
            Object canonical = packedInAny ? contentOf(message, (ByteString) value) : value;
            fields.put(field.getNumber(), bytes(out -> field(out, field, canonical)));
        });
        message.getUnknownFields()
                .asMap()
                .forEach((number, field) -> fields.merge(number, field.toByteString(number), ByteString::concat));
        return ByteString.copyFrom(fields.values());
    }

    /** The content of a type that the request's file does not import stays as it came. */
    private ByteString contentOf(Message any, ByteString content) {
        if (types == null) {
            types = TypeRegistry.newBuilder()
                    .add(root)
                    .add(Struct.getDescriptor())
                    .build();
        }
        String url = (String) any.getField(any.getDescriptorForType().findFieldByNumber(1));
        Descriptor type = types.find(url.substring(url.lastIndexOf('/') + 1));
        if (type == null || openAnys == DEEPEST_ANY) {
            return content;
        }
        openAnys++;
        try {
            return message(DynamicMessage.newBuilder(type).mergeFrom(content).buildPartial());
        } catch (InvalidProtocolBufferException forTheHandlerToRefuse) {
            return content;
        } finally {
            openAnys--;
        }
    }

    private void field(CodedOutputStream out, FieldDescriptor field, Object value) throws IOException {
        if (field.isMapField()) {
            for (ByteString entry : entries(field.getMessageType(), (List<?>) value)) {
                out.writeBytes(field.getNumber(), entry);
            }
        } else if (field.isPacked()) {
            out.writeBytes(field.getNumber(), bytes(packed -> {
                for (Object element : (List<?>) value) {
                    value(packed, field, element);
                }
            }));
        } else {
            for (Object element : field.isRepeated() ? (List<?>) value : List.of(value)) {
                out.writeTag(field.getNumber(), field.getLiteType().getWireType());
                value(out, field, element);
            }
        }
    }

    /** Of two entries with one key the last counts, as in a parser. */
    private Iterable<ByteString> entries(Descriptor entryType, List<?> entries) {
        FieldDescriptor keyField = entryType.findFieldByNumber(1);
        FieldDescriptor valueField = entryType.findFieldByNumber(2);
        Map<ByteString, ByteString> sorted = new TreeMap<>(ByteString.unsignedLexicographicalComparator());
        for (Object each : entries) {
            Message entry = (Message) each;
            ByteString key = bytes(out -> field(out, keyField, entry.getField(keyField)));
            sorted.put(key, key.concat(bytes(out -> field(out, valueField, entry.getField(valueField)))));
        }
        return sorted.values();
    }

    private void value(CodedOutputStream out, FieldDescriptor field, Object value) throws IOException {
        switch (field.getType()) {
            case DOUBLE -> out.writeDoubleNoTag((Double) value);
            case FLOAT -> out.writeFloatNoTag((Float) value);
            case INT32 -> out.writeInt32NoTag((Integer) value);
            case UINT32 -> out.writeUInt32NoTag((Integer) value);
            case SINT32 -> out.writeSInt32NoTag((Integer) value);
            case FIXED32, SFIXED32 -> out.writeFixed32NoTag((Integer) value);
            case INT64, UINT64 -> out.writeInt64NoTag((Long) value);
            case SINT64 -> out.writeSInt64NoTag((Long) value);
            case FIXED64, SFIXED64 -> out.writeFixed64NoTag((Long) value);
            case BOOL -> out.writeBoolNoTag((Boolean) value);
            case ENUM -> out.writeEnumNoTag(((EnumValueDescriptor) value).getNumber());
            case STRING -> out.writeStringNoTag((String) value);
            case BYTES -> out.writeBytesNoTag((ByteString) value);
            case MESSAGE -> out.writeBytesNoTag(message((Message) value));
            case GROUP -> {
                out.writeRawBytes(message((Message) value));
                out.writeTag(field.getNumber(), WireFormat.WIRETYPE_END_GROUP);
            }
        }
    }

    private static ByteString bytes(Writing writing) {
        ByteString.Output bytes = ByteString.newOutput(BUFFER_BYTES);
        CodedOutputStream out = CodedOutputStream.newInstance(bytes, BUFFER_BYTES);
        try {
            writing.to(out);
            out.flush();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        return bytes.toByteString();
    }
}
