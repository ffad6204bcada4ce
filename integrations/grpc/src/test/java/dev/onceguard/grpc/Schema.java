package dev.onceguard.grpc;

import com.google.protobuf.Any;
import com.google.protobuf.DescriptorProtos.FileDescriptorProto;
import com.google.protobuf.Descriptors.Descriptor;
import com.google.protobuf.Descriptors.DescriptorValidationException;
import com.google.protobuf.Descriptors.FileDescriptor;
import com.google.protobuf.DynamicMessage;
import com.google.protobuf.Message;
import com.google.protobuf.TextFormat;

/** Two versions of a message. Unlike generated classes, dynamic ones keep map entries in the order and number given. */
final class Schema {

    private static final String FILE = """
            name: "shop.proto" package: "shop" syntax: "proto3" dependency: "google/protobuf/any.proto"
            message_type {
              name: "Charge"
              field { number: 1 name: "request_id" type: TYPE_STRING }
              field { number: 3 name: "cents" type: TYPE_INT64 }
              field { number: 4 name: "tags" label: LABEL_REPEATED type: TYPE_MESSAGE type_name: "TagsEntry" }
              field { number: 5 name: "parts" label: LABEL_REPEATED type: TYPE_MESSAGE type_name: "Charge" }
              field { number: 6 name: "extra" type: TYPE_MESSAGE type_name: ".google.protobuf.Any" }
              %s
              nested_type {
                name: "TagsEntry" options { map_entry: true }
                field { number: 1 name: "key" type: TYPE_STRING }
                field { number: 2 name: "value" type: TYPE_INT32 }
              }
              enum_type { name: "Speed" value { name: "SLOW" number: 0 } value { name: "FAST" number: 1 } }
            }
            """;

    static final Descriptor OLD = charge("");

    static final Descriptor NEW = charge("""
            field { number: 2 name: "note" type: TYPE_STRING }
            field { number: 7 name: "refund" type: TYPE_MESSAGE type_name: "Charge" }
            field { number: 8 name: "days" label: LABEL_REPEATED type: TYPE_SINT32 }
            field { number: 9 name: "speed" type: TYPE_ENUM type_name: "Speed" }
            field { number: 10 name: "d" type: TYPE_DOUBLE }
            field { number: 11 name: "f" type: TYPE_FLOAT }
            field { number: 12 name: "i" type: TYPE_INT32 }
            field { number: 13 name: "u" type: TYPE_UINT32 }
            field { number: 14 name: "ul" type: TYPE_UINT64 }
            field { number: 15 name: "sl" type: TYPE_SINT64 }
            field { number: 16 name: "x" type: TYPE_SFIXED32 }
            field { number: 17 name: "xl" type: TYPE_FIXED64 }
            field { number: 18 name: "b" type: TYPE_BOOL }
            field { number: 19 name: "raw" type: TYPE_BYTES }
            field { number: 20 name: "page_token" type: TYPE_STRING }
            """);

    private Schema() {}

    static Message message(String text) {
        try {
            DynamicMessage.Builder message = DynamicMessage.newBuilder(NEW);
            TextFormat.merge(text, message);
            return message.build();
        } catch (TextFormat.ParseException e) {
            throw new IllegalArgumentException(e);
        }
    }

    private static Descriptor charge(String moreFields) {
        try {
            return FileDescriptor.buildFrom(
                            TextFormat.parse(FILE.formatted(moreFields), FileDescriptorProto.class),
                            new FileDescriptor[] {Any.getDescriptor().getFile()})
                    .findMessageTypeByName("Charge");
        } catch (TextFormat.ParseException | DescriptorValidationException e) {
            throw new IllegalArgumentException(e);
        }
    }
}
