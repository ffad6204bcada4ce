package dev.onceguard;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.onceguard.internal.format.Bytes;
import java.io.ByteArrayInputStream;
import java.security.MessageDigest;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Random;
import org.junit.jupiter.api.Test;

/** The expected values come from Python's hashlib and struct. A change to one breaks records that users have stored. */
class StoredFormatTest extends GuardFixture {
    private static final HexFormat HEX = HexFormat.of();
    private static final byte[] ABC = "abc".getBytes(UTF_8);

    @Test
    void idIsTheDigestOfTheFramedScopeAndKey() {
        assertThat(SCOPE.idOf(KEY)).hasToString("0b715673dc002e150f8d7d6d0a50dcbd87905fcfd52a7040edd02cb249f0285c");
        assertThat(IdempotencyScope.of("é").idOf(IdempotencyKey.of("😀\0")))
                .hasToString("d0a0427351cef9103626038b1d64b00eb4fa518dd92e742388694aa8de8b8be9");
    }

    @Test
    void fingerprintsAreDigestsOfBytesOrFramedFields() {
        assertThat(PayloadFingerprint.of(ABC).toHex())
                .isEqualTo("ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
        assertThat(PayloadFingerprint.of("ab", "c").digest())
                .isEqualTo(HEX.parseHex("f2939f903016e5bb29b1e4a61cdbd376220ca03a24180b39995f2d50f2e0a647"));
        assertThat(PayloadFingerprint.ofRequest("POST", "/a?b", ABC).digest())
                .isEqualTo(HEX.parseHex("74eaf94ddd1ada79d69fe3ea8680b9cc8226d2cc30d6bcbd8b4d676087abe83d"));
        assertThat(PayloadFingerprint.none().digest()).isEqualTo(new byte[32]);
        assertThat(PAYLOAD).hasToString("PayloadFingerprint[e8dedad8]");
    }

    @Test
    void aStreamHasTheFingerprintOfItsBytes() throws Exception {
        byte[] bytes = new byte[100_000];
        new Random(1).nextBytes(bytes);
        assertThat(PayloadFingerprint.ofStream(new ByteArrayInputStream(bytes)))
                .isEqualTo(PayloadFingerprint.of(bytes));
    }

    @Test
    void twoFingerprintsCombineInOrder() {
        assertThat(PayloadFingerprint.of(ABC).and(PayloadFingerprint.none()).digest())
                .isEqualTo(HEX.parseHex("aaf0c343db4e21f12c9fd81aa4dce5adde13eaddb10e0836f5b331ab860af2ee"));
    }

    @Test
    void downstreamKeyIsTheSameInEveryAttempt() {
        for (int attempt = 1; attempt <= 2; attempt++) {
            try (Reservation reservation = reserve()) {
                assertThat(reservation.downstreamKey("reçu")).isEqualTo("d07eb58abea6f6f5ccfb4244b343e091");
                assertThat(reservation)
                        .hasToString("Reservation[record " + SCOPE.idOf(KEY) + ", attempt " + attempt + "]");
                assertThatThrownBy(() -> reservation.downstreamKey(" "))
                        .isInstanceOf(IllegalArgumentException.class)
                        .hasMessageStartingWith("The name is blank");
            }
        }
    }

    @Test
    void resultStartsWithItsTag() {
        assertThat(Codecs.encode(TEXT, null, 0)).containsExactly(0);
        assertThat(Codecs.encode(ResultCodec.bytes(), ABC, 3)).containsExactly(1, 97, 98, 99);
        assertThat(Codecs.encode(TEXT, "abc", 2)).containsExactly(2);
        assertThat(Codecs.decodeStep(ResultCodec.bytes(), new byte[] {1, 97})).containsExactly(97);
    }

    @Test
    void unknownOrDamagedResultReadsAsUnavailable() {
        for (byte[] stored : new byte[][] {null, {}, {0, 0}, {2}, {3}, {99, 1}, {1, -1}}) {
            assertThatThrownBy(() -> Codecs.decodeStep(TEXT, stored)).isInstanceOf(ResultUnavailableException.class);
        }
    }

    @Test
    void responseIsFramedHeadBodyAndHeaders() throws Exception {
        StoredResponse response = StoredResponse.of(201, Map.of("B", List.of(), "A", List.of("1", "2")), ABC);
        byte[] golden =
                HEX.parseHex("000000030100c9000000036162630000000f000000014100000001310000000132000000050000000142");
        assertThat(ResultCodec.response().encode(response)).isEqualTo(golden);
        assertThat(ResultCodec.response().decode(golden)).isEqualTo(response);
    }

    @Test
    void damagedResponseIsRefused() {
        Map.of(
                        "",
                        "version 1",
                        "000000030100c9",
                        "version 1",
                        "000000030200c900000000",
                        "version 1",
                        "00000002010000000000",
                        "version 1",
                        "000000",
                        "field 1 is cut short",
                        "000000007fffffff",
                        "field 2 is cut short",
                        "ffffffff",
                        "field 1 is cut short",
                        "000000030100c90000000000000000",
                        "has no name")
                .forEach((hex, reason) -> assertThatThrownBy(
                                () -> ResultCodec.response().decode(HEX.parseHex(hex)))
                        .isInstanceOf(IllegalArgumentException.class)
                        .hasMessageEndingWith(reason));
    }

    @Test
    void anyResponseSurvivesItsCodec() throws Exception {
        Random random = new Random(7);
        for (int status = 100; status <= 999; status++) {
            byte[] body = new byte[random.nextInt(20)];
            random.nextBytes(body);
            StoredResponse response =
                    StoredResponse.of(status, Map.of("é" + random.nextInt(), List.of("", HEX.formatHex(body))), body);
            assertThat(ResultCodec.response().decode(ResultCodec.response().encode(response)))
                    .isEqualTo(response)
                    .hasSameHashCodeAs(response);
        }
    }

    @Test
    void aLongFieldIsFramedWithAllFourBytesOfItsLength() {
        byte[] field = new byte[0x01020304];
        MessageDigest digest = Bytes.sha256();

        Bytes.digestFramed(digest, field);

        assertThat(digest.digest()).isEqualTo(Bytes.sha256().digest(Bytes.frame(List.of(field))));
    }
}
