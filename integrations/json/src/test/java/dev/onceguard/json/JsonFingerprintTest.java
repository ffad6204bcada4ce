package dev.onceguard.json;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_16;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.onceguard.IdempotencyGuard;
import dev.onceguard.IdempotencyKey;
import dev.onceguard.IdempotencyScope;
import dev.onceguard.PayloadFingerprint;
import dev.onceguard.PayloadMismatchException;
import dev.onceguard.cache.CaffeineIdempotencyStore;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;
import java.util.Random;
import java.util.concurrent.FutureTask;
import java.util.function.Function;
import org.junit.jupiter.api.Test;

class JsonFingerprintTest {

    @Test
    void storedFormatNeverChanges() throws Exception {
        List<String> lines =
                Files.readAllLines(Path.of(getClass().getResource("/golden.txt").toURI()));
        assertThat(lines.subList(1, lines.size()))
                .isNotEmpty()
                .allSatisfy(line -> assertThat(of(line.substring(65), "/skip", "/list/0"))
                        .isEqualTo(PayloadFingerprint.of(("\"json1:" + line.substring(0, 64) + "\"").getBytes(UTF_8))));
    }

    @Test
    void respelledRetryReplaysAndSwappedElementsAreAMismatch() {
        IdempotencyGuard guard = IdempotencyGuard.of(CaffeineIdempotencyStore.create());
        JsonFingerprint json = JsonFingerprint.create();
        Function<String, Boolean> replayed = body -> guard.runVoid(
                        IdempotencyScope.of("shop"), IdempotencyKey.of("k"), json.of(body.getBytes(UTF_8)), r -> {})
                .replayed();

        assertThat(replayed.apply("{\"o\":{\"a\":1,\"b\":[1,2]}}")).isFalse();
        assertThat(replayed.apply("\uFEFF{ \"o\": {\"b\": [1, 2],\r\n\"\\u0061\": 1} }"))
                .isTrue();
        assertThatThrownBy(() -> replayed.apply("{\"o\":{\"a\":1,\"b\":[2,1]}}"))
                .isInstanceOf(PayloadMismatchException.class);
    }

    @Test
    void numbersAreEqualByExactValue() {
        assertSame("1", "1.0", "1e0", "10E-1", "0.01e+02");
        assertSame("0", "-0", "0.00", "-0e99");
        assertSame("1e999999999", "10e999999998");
        assertSame("1e" + "9".repeat(900), "0.1e1" + "0".repeat(900));
        assertDistinct(
                "9007199254740992",
                "9007199254740993",
                "0.1",
                "0.10000000000000000001",
                "1e400",
                "1e401",
                "0",
                "1e-400",
                "1",
                "-1",
                "10",
                "1e4294967296");
    }

    @Test
    void typesAndBordersCount() {
        assertDistinct(
                "null",
                "\"null\"",
                "0",
                "\"0\"",
                "\"\"",
                "[]",
                "{}",
                "[[]]",
                "[[],[]]",
                "[[[]]]",
                "{\"a\":null}",
                "[\"a\",null]",
                "[\"ab\",\"c\"]",
                "[\"a\",\"bc\"]");
    }

    @Test
    void loneSurrogatesAndUnicodeFormsStayDistinct() {
        assertDistinct("\"\\ud800\"", "\"\\ud801\"", "\"\\ufffd\"", "\"?\"", "\"\\u00e9\"", "\"e\\u0301\"");
        assertDistinct("{\"\\ud800\":1}", "{\"\\ud801\":1}", "{\"?\":1}");
        assertSame("[\"\\udc00\"]", "[ \"\\uDC00\"]");
        assertRaw("{\"\\ud800\":1}".getBytes(UTF_8));
        assertRaw("{\"\\udc00\":1}".getBytes(UTF_8));
    }

    @Test
    void malformedInputIsTakenAsRawBytes() {
        List.of(
                        "",
                        " ",
                        "\uFEFF",
                        "{",
                        "[1",
                        "[1,]",
                        "[}",
                        "]",
                        "{\"a\"}",
                        "{\"a\":}",
                        "{a:1}",
                        "'a'",
                        "\"a",
                        "\"\\x\"",
                        "\"\n\"",
                        "01",
                        "+1",
                        "1.",
                        ".5",
                        "-",
                        "1e",
                        "NaN",
                        "tru",
                        "//\n1",
                        "1 2",
                        "{}{}",
                        "{}x",
                        "{},",
                        "1\0",
                        "\u001e1",
                        "{\"a\":1,\"\\u0061\":1}")
                .forEach(json -> assertRaw(json.getBytes(UTF_8)));
        assertRaw("\"\u00e9\"".getBytes(ISO_8859_1));
        assertRaw("{}".getBytes(UTF_16));
        assertRaw(new byte[] {'"', (byte) 0xc1, (byte) 0x81, '"'});
    }

    @Test
    void ignoredFieldsMustBeWellFormedToo() {
        for (String json : List.of("{\"t\":1,\"t\":2}", "{\"t\":{\"a\":1,\"a\":2}}", "{\"t\":\"\\x\"}")) {
            assertRaw(json.getBytes(UTF_8), "/t");
        }
    }

    @Test
    void sendingWhatAFingerprintDigestsDoesNotCollideWithIt() throws Exception {
        try (Tokens tokens = new Jackson2Tokens("{}")) {
            String digested =
                    "\"json1:" + HexFormat.of().formatHex(CanonicalDigest.of(tokens, IgnoredFields.NONE)) + "\"";
            assertThat(PayloadFingerprint.of(digested.getBytes(UTF_8)))
                    .isEqualTo(of("{}"))
                    .isNotEqualTo(of(digested));
        }
    }

    @Test
    void inputJustOverALimitIsTakenAsRawBytes() {
        assertLimit(1_000, n -> "[".repeat(n) + "]".repeat(n));
        assertLimit(1_000, n -> "[" + "1".repeat(n) + "]");
        assertLimit(1_000, n -> "-0." + "1".repeat(n - 5) + "e1");
        assertLimit(50_000, n -> "{\"" + "a".repeat(n) + "\":1}");
        assertLimit(20_000_000, n -> "\"" + "a".repeat(n) + "\"");
    }

    @Test
    void depthCostsNoStack() throws Exception {
        String deep = "{\"a\":".repeat(1_000) + "1" + "}".repeat(1_000);
        PayloadFingerprint expected = of(" " + deep);
        FutureTask<PayloadFingerprint> onSmallStack = new FutureTask<>(() -> of(deep));
        new Thread(null, onSmallStack, "small stack", 1).start();
        assertThat(onSmallStack.get()).isEqualTo(expected);
        assertRaw("[".repeat(1_000_000).getBytes(UTF_8));
    }

    @Test
    void webhookRetryMayChangeOrDropIgnoredFields() {
        JsonFingerprint json = JsonFingerprint.ignoring("/attempts", "/meta/at");
        Function<String, PayloadFingerprint> of = body -> json.of(body.getBytes(UTF_8));
        assertThat(of.apply("{\"id\":7,\"attempts\":[1],\"meta\":{\"at\":1}}"))
                .isEqualTo(of.apply("{\"id\":7,\"attempts\":[1,{}],\"meta\":{\"at\":2}}"))
                .isEqualTo(of.apply("{\"id\":7,\"meta\":{}}"))
                .isNotEqualTo(of.apply("{\"id\":8,\"meta\":{}}"))
                .isNotEqualTo(of.apply("{\"id\":7,\"meta\":{},\"at\":1}"))
                .isNotEqualTo(of.apply("{\"id\":7,\"meta\":{\"attempts\":1}}"));
    }

    @Test
    void pointersFollowRfc6901() {
        assertThat(of("{\"a/b\":1,\"~1\":2,\"\":3,\"0\":4}", "/a~1b", "/~01", "/", "/0"))
                .isEqualTo(of("{}"));
        assertThat(of("[{\"t\":1},{\"t\":2}]", "/1/t")).isEqualTo(of("[{\"t\":1},{}]"));
        assertThat(of("[1,2]", "/0")).isEqualTo(of("[9,2]", "/0")).isNotEqualTo(of("[2]"));
        assertThat(of("[1,2]", "/-", "/01", "/0/a")).isEqualTo(of("[1,2]"));
    }

    @Test
    void badPointerIsRefusedWhenMade() {
        assertThatIllegalArgumentException()
                .isThrownBy(() -> JsonFingerprint.ignoring("at"))
                .withMessageContaining("starts with '/'");
        assertThatIllegalArgumentException()
                .isThrownBy(() -> JsonFingerprint.ignoring("/a", "/b~"))
                .withMessageContaining("/b~");
        assertThatIllegalArgumentException()
                .isThrownBy(() -> JsonFingerprint.ignoring(""))
                .withMessageContaining("none()");
    }

    @Test
    void canonicalizationPairsAreEqualUnlessANumberWasRounded() throws Exception {
        Path data = Path.of(System.getProperty("onceguard.root"), "../shared/data/json-canonicalization");
        assumeTrue(Files.isDirectory(data));
        for (String name : List.of("arrays", "french", "structures", "unicode", "values", "weird")) {
            String input = Files.readString(data.resolve("input/" + name + ".json"));
            String output = Files.readString(data.resolve("output/" + name + ".json"));
            assertThat(of(input).equals(of(output))).as(name).isEqualTo(!name.equals("values"));
            assertSame(input.replace("333333333.33333329", "333333333.3333333"), output);
        }
    }

    @Test
    void anyRespellingIsEqualAndAnyChangeIsNot() {
        Random random = new Random(7);
        RandomJson documents = new RandomJson(random);
        for (int i = 0; i < 1_000; i++) {
            Object value = documents.value(4);
            assertSame(documents.spell(value), documents.spell(value));
            assertDistinct(documents.spell(value), documents.spell(documents.change(value)));
        }
    }

    @Test
    void bothJacksonsAgreeOnDamagedDocuments() {
        Random random = new Random(8);
        RandomJson documents = new RandomJson(random);
        for (int i = 0; i < 4_000; i++) {
            byte[] json = documents.spell(documents.value(2)).getBytes(UTF_8);
            json[random.nextInt(json.length)] = (byte) random.nextInt(140);
            of(json);
        }
    }

    private static void assertLimit(int limit, Function<Integer, String> document) {
        byte[] largest = document.apply(limit).getBytes(UTF_8);
        assertThat(of(largest)).as("at %d", limit).isNotEqualTo(PayloadFingerprint.of(largest));
        assertRaw(document.apply(limit + 1).getBytes(UTF_8));
    }

    private static void assertRaw(byte[] json, String... ignored) {
        assertThat(of(json, ignored)).as(start(json)).isEqualTo(PayloadFingerprint.of(json));
    }

    private static void assertSame(String... documents) {
        assertThat(Arrays.stream(documents).map(json -> of(json)).distinct())
                .as("%s", List.of(documents))
                .hasSize(1);
    }

    private static void assertDistinct(String... documents) {
        assertThat(Arrays.stream(documents).map(json -> of(json)))
                .as("%s", List.of(documents))
                .doesNotHaveDuplicates();
    }

    private static PayloadFingerprint of(String json, String... ignored) {
        return of(json.getBytes(UTF_8), ignored);
    }

    /** Returns the fingerprint, having checked that both Jacksons give it. */
    private static PayloadFingerprint of(byte[] json, String... ignored) {
        IgnoredFields fields = IgnoredFields.at(List.of(ignored));
        PayloadFingerprint second = new JsonFingerprint(Jackson2Tokens::new, fields).of(json);
        PayloadFingerprint third = new JsonFingerprint(Jackson3Tokens::new, fields).of(json);
        assertThat(third).as("Jackson 3 against 2 on %s", start(json)).isEqualTo(second);
        return second;
    }

    private static String start(byte[] json) {
        return new String(json, 0, Math.min(json.length, 200), UTF_8);
    }
}
