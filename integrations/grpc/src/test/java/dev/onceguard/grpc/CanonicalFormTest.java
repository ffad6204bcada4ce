package dev.onceguard.grpc;

import static dev.onceguard.grpc.Schema.message;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.protobuf.Any;
import com.google.protobuf.ByteString;
import com.google.protobuf.DynamicMessage;
import com.google.protobuf.Message;
import com.google.protobuf.Struct;
import com.google.protobuf.Value;
import java.io.IOException;
import java.util.HexFormat;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class CanonicalFormTest {

    private static final String A = "tags { key: 'a' value: 1 }";
    private static final String B = "tags { key: 'b' }";

    @Test
    void theFormNeverChanges() {
        assertThat(HexFormat.of().formatHex(form(B + A + "cents: 300").toByteArray()))
                .isEqualTo("18ac02" + "22050a01611001" + "22050a01621000");
    }

    @Test
    void theOrderOfMapEntriesDoesNotCountAtAnyDepth() {
        assertThat(form("parts {" + A + B + "}")).isEqualTo(form("parts {" + B + A + "}"));
        assertThat(form("tags { key: 'a' value: 9 }" + A)).isEqualTo(form(A));
        assertThat(CanonicalForm.of(holding(message(A + B)))).isEqualTo(CanonicalForm.of(holding(message(B + A))));
        assertThat(CanonicalForm.of(holding(struct("x", "y")))).isEqualTo(CanonicalForm.of(holding(struct("y", "x"))));
    }

    @Test
    void aGeneratedMessageAndADynamicOneAgree() throws IOException {
        Struct struct = struct("y", "", "x");

        assertThat(CanonicalForm.of(DynamicMessage.parseFrom(Struct.getDescriptor(), struct.toByteString())))
                .isEqualTo(CanonicalForm.of(struct));
    }

    @Test
    void differentMessagesDiffer() {
        assertThat(Stream.of(
                                "",
                                "cents: 1",
                                "i: 1",
                                A,
                                B,
                                "tags { key: 'a' value: 2 }",
                                "refund {}",
                                "parts {}",
                                "parts { cents: 1 } parts { cents: 2 }",
                                "parts { cents: 2 } parts { cents: 1 }",
                                "days: [1, 2]",
                                "days: [2, 1]",
                                "extra { type_url: 'x/unknown.A' value: 'a' }",
                                "extra { type_url: 'x/unknown.A' value: 'b' }",
                                "extra { type_url: 'x/unknown.B' value: 'a' }",
                                "extra { type_url: 'x/shop.Charge' value: 'broken' }")
                        .map(CanonicalFormTest::form))
                .doesNotHaveDuplicates();
    }

    @Test
    void aNodeThatDoesNotKnowTheNewFieldsAgreesWithOneThatDoes() throws IOException {
        Message sent = message(B + A + """
                note: 'é' cents: 5 refund { cents: -1 } days: [-1, 300] speed: FAST parts { note: 'n' cents: 1 }
                d: -1.5 f: 2.5 i: -3 u: 4000000000 ul: 5 sl: -6 x: -7 xl: 8 b: true raw: 'r'
                """);

        assertThat(CanonicalForm.of(DynamicMessage.parseFrom(Schema.OLD, sent.toByteString())))
                .isEqualTo(CanonicalForm.of(sent));
    }

    @Test
    void anAnyInsideThousandsOfOthersDoesNotOverflowTheStack() {
        Message nested = message("cents: 1");
        for (int i = 0; i < 3000; i++) {
            nested = holding(nested);
        }

        assertThat(CanonicalForm.of(nested).size()).isEqualTo(nested.getSerializedSize());
    }

    private static ByteString form(String text) {
        return CanonicalForm.of(message(text));
    }

    private static Message holding(Message content) {
        return DynamicMessage.newBuilder(Schema.NEW)
                .setField(Schema.NEW.findFieldByName("extra"), Any.pack(content))
                .build();
    }

    private static Struct struct(String... names) {
        Struct.Builder struct = Struct.newBuilder();
        for (String name : names) {
            struct.putFields(name, Value.newBuilder().setStringValue(name).build());
        }
        return struct.build();
    }
}
