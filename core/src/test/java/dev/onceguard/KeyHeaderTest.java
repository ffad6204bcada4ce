package dev.onceguard;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import org.junit.jupiter.api.Test;

class KeyHeaderTest {

    @Test
    void quotedAndBareFormsAreOneKey() {
        for (String header : List.of(
                "a",
                " \ta\t ",
                "\"a\"",
                " \"a\"; x;y=-1.5;z=\"\\\";\";t=a/b;b=:YQ==:;f=?0;d=@1;s=%\"%c3%a9\"",
                "a" + " ".repeat(4095))) {
            assertThat(parse(header)).isEqualTo("a");
        }
    }

    @Test
    void refusalNamesItsCause() {
        assertThatThrownBy(() -> parse(null)).hasMessage("The Idempotency-Key header is missing");
        Map.of(
                        "\"a",
                        "closing quote is missing",
                        "\"a\", \"b\"",
                        "only parameters",
                        "\"a\";X",
                        "only parameters",
                        "\"a\";x=1.2345",
                        "only parameters",
                        "\"\\a\"",
                        "a backslash escapes only",
                        "\"é\"",
                        "printable ASCII",
                        " \t",
                        "is blank",
                        "",
                        "is blank",
                        "a" + " ".repeat(4096),
                        "whole header 4096")
                .forEach((header, cause) -> assertThatThrownBy(() -> parse(header))
                        .isInstanceOf(InvalidKeyException.class)
                        .hasMessageContaining(cause));
    }

    @Test
    void anyPrintableKeySurvivesQuoting() {
        Random random = new Random(11);
        for (int i = 0; i < 500; i++) {
            StringBuilder key = new StringBuilder("k");
            random.ints(random.nextInt(255), ' ', '~' + 1).forEach(key::appendCodePoint);
            assertThat(parse('"' + key.toString().replace("\\", "\\\\").replace("\"", "\\\"") + '"'))
                    .isEqualTo(key.toString());
        }
    }

    @Test
    void quotedKeysAgreeWithTheStructuredFieldSuite() throws Exception {
        Path suite = Path.of(System.getProperty("onceguard.root", ".."), "../shared/data/structured-field-tests");
        assumeTrue(Files.isDirectory(suite), "The structured field suite is absent");
        int checked = 0;
        for (String file : List.of("string.json", "string-generated.json")) {
            for (JsonNode example :
                    new ObjectMapper().readTree(suite.resolve(file).toFile())) {
                List<String> lines = new ArrayList<>();
                example.get("raw").forEach(line -> lines.add(line.asText()));
                String header = String.join(", ", lines);
                String expected = example.path("expected").path(0).asText();
                if (!header.startsWith("\"")) {
                    assertThat(parse(header)).isEqualTo(header);
                } else if (example.path("must_fail").asBoolean() || expected.isBlank() || expected.length() > 255) {
                    assertThat(catchThrowable(() -> parse(header))).as(header).isInstanceOf(InvalidKeyException.class);
                } else {
                    assertThat(parse(header)).isEqualTo(expected);
                }
                checked++;
            }
        }
        assertThat(checked).isGreaterThan(256);
    }

    private static String parse(String header) {
        return IdempotencyKey.fromHeader(header).value();
    }
}
