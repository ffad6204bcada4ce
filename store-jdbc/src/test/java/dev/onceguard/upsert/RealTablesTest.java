package dev.onceguard.upsert;

import static dev.onceguard.upsert.UpsertOutcome.INSERTED;
import static dev.onceguard.upsert.UpsertOutcome.REJECTED;
import static dev.onceguard.upsert.UpsertOutcome.STALE;
import static dev.onceguard.upsert.UpsertOutcome.UNCHANGED;
import static dev.onceguard.upsert.UpsertOutcome.UPDATED;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.SoftAssertions.assertSoftly;

import java.sql.SQLException;
import java.time.Instant;
import java.time.OffsetDateTime;
import java.time.ZonedDateTime;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Random;
import java.util.UUID;
import java.util.stream.IntStream;
import org.assertj.core.api.SoftAssertions;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.EnumSource;

/** Audit columns, JSON, arrays, and values as exports spell them. */
@ParameterizedClass
@EnumSource(
        value = FeedTest.Setup.class,
        names = {"MYSQL", "MYSQL_AFFECTED_ROWS", "MYSQL_8_0", "MARIADB", "POSTGRES", "H2"})
class RealTablesTest extends FeedTest {

    private record Row(int k, Object v) {}

    private record Edit(int k, int v, int revision, int stamp) {}

    /** Each line is what the column holds as an SQL literal, or "!" and the reason; and then the spellings. */
    private static final String SPELLINGS = """
            DECIMAL(12, 2)
            1234.5   | 1234.50 | +1234.5 | 1.2345E+03 | 1,2345E+03 | 1234,5 | 1,234.50 | 1.234,50 | 1 234,5 | 1'234.50
            -1234567 | -1,234,567 | −1.234.567 | (1,234,567.00) | 1234567- | -12,34,567 | -1.234567e+06
            -1.23    | -1.234 | (1.234) | 1.234- | −1.234
            0.13     | .125 | 0,125
            NULL     | | \\N | NULL | null | None | <NA> | n/a | NA | <nil>
            !thousands or decimals | 1,234 | -12,345 | (1,234) | 001,234
            !currency or percent   | $5 | 5 € | 5%
            !is NaN                | NaN | nan
            !not a valid decimal   | 1,23,4 | 1.2.3 | 12 34 | 1,234,5 | true | Infinity | (-5) | -
            !not a valid decimal   | nil | #N/A | undefined
            INT
            1234                   | 1234.0 | 1,234.00 | 1 234
            !thousands or decimals | 1.234 | 1,234 | (1.234) | 1.234- | −1.234 | 001.234
            DECIMAL(12, 0)
            1234                   | 1234.000 | 1.234,00
            !thousands or decimals | 1.234
            BOOLEAN
            TRUE  | true | True | TRUE | t | yes | Y | on | 1 | 1.0 | b'1'
            FALSE | false | False | f | no | N | off | 0 | 0.0
            NULL  | | \\N
            !v is | maybe | 1.000
            DATE
            '2026-03-01' | 2026-03-01 | 2026/3/1 | 20260301 | 01.03.2026 | 1-Mar-2026 | March 1st, 2026 | 1 Mar 2026
            '2026-03-01' | 2026-03-01T00:00:00+01:00 | 2026-03-01 23:30:00-08 | 2026-03-01+01:00 | Sunday, March 1, 2026
            '2026-03-13' | 3/13/2026 | 13/03/2026 | 13-03-2026 | 3/13/2026 12:00:00 AM
            '2026-03-03' | 03/03/2026
            NULL         | | NaT | 0000-00-00
            !the day or the month | 01/02/2026 | 1-2-2026 | 12/1/2026 10:00
            !no century           | 13/03/26 | 1-Mar-26
            !a bare number        | 46082 | 1772355600
            !day of the week      | Mon, 01 Mar 2026
            !not a valid date     | 2026-02-30 | 13/13/2026 | 2026-03 | 2026-03-01-02 | 2026-03-01 BC | soon
            TIMESTAMP(3)
            '2026-03-01 09:00:00' | 2026-03-01T10:00:00+0100 | 2026-03-01 10:00:00+01 | 2026-03-01T09:00:00.000Z
            '2026-03-01 09:00:00' | 2026-03-01T10:00+01:00[Europe/Paris] | 2026-03-01 09:00:00.0 | 20260301T090000Z
            '2026-03-01 09:00:00' | Sun, 01 Mar 2026 09:00:00 GMT | Sun, 1 Mar 2026 04:00:00 -0500 | 2026-03-01 9:00
            '2026-03-01 09:00:00' | Sun Mar 01 2026 10:00:00 GMT+0100 (Central European Standard Time)
            '2026-03-01 09:00:00' | Sun Mar 01 10:00:00 CET 2026 | Sun Mar  1 09:00:00 2026 | /Date(1772355600000)/
            '2026-03-01 09:00:00' | 2026-03-01 14:30:00 +0530 IST m=+0.001 | 2026-03-01 09:00:00 UTC
            '2026-03-13 21:00:00' | 3/13/2026 10:00:00 PM +01:00 | 3/13/2026, 9:00:00\u202fPM | 2026-03-13 17:30-03:30
            '2026-03-01 09:00:00.12' | 2026-03-01T10:00:00.1200000+01:00 | 2026-03-01 09:00:00,12
            NULL                     | | 0000-00-00 00:00:00
            !abbreviation            | 2026-03-01 10:00:00 IST | Sun Mar 01 10:00:00 CST 2026
            !not a valid timestamp   | 2026-03-01 25:00 | 2026-03-01 13:00 PM | 2026-03-01 10
            TIME(0)
            '21:05:00'  | 21:05 | 9:05 PM | 09:05:00 p.m. | 21:05:00.0000000
            '00:00:00'  | 12:00 AM | 12am | 0:00
            !has a zone | 21:05:00+01
            """;

    /** Each line is the outcome of storing the first document and then loading the second. */
    private static final String DOCUMENTS = """
            UNCHANGED | {"a":1,"b":[true,null]}       | { "b" : [ true, null ], "a" : 1.0 }
            UNCHANGED | ["é/\\n🎸\\"'?"]               | ["\\u00E9\\/\\u000a\\ud83c\\udfb8\\u0022'?"]
            UNCHANGED | [100,0,0.5,1e30,1.5e-40]      | [1E+2,-0.0,5e-1,10e29,15e-41]
            UNCHANGED | {"'?\\"é":[0.12345678901234567890123]} | {"'?\\"é":[0.123456789012345678901230]}
            UNCHANGED | 123456789012345678901234567890 | 123456789012345678901234567890.0
            UNCHANGED | {"":{"a.b*":0.12345678901234567}} | {"":{"a.b*":0.123456789012345670}}
            UNCHANGED | "text"                        | "t\\u0065xt"
            UNCHANGED | null                          | null
            UNCHANGED | \\N                           | NULL
            UPDATED   | null                          | \\N
            UPDATED   | [1,2]                         | [2,1]
            UPDATED   | {"a":1}                       | {"a":"1"}
            UPDATED   | {"a":1}                       | {"A":1}
            UPDATED   | {"a":null}                    | {}
            UPDATED   | [9007199254740992]            | [9007199254740993]
            UPDATED   | [0.1]                         | [0.10000000000000000001]
            REJECTED  | {}                            | {'a':1}
            REJECTED  | {}                            | [1,]
            REJECTED  | {}                            | [01]
            REJECTED  | {}                            | {"a":1} x
            REJECTED  | {}                            | {"a":"
            REJECTED  | {}                            | {"a":1,"a":2}
            REJECTED  | {}                            | ["\\ud83c"]
            REJECTED  | {}                            | ["\\ud83c\udfb8"]
            """;

    private int tables;

    @Test
    void auditColumnsAreWrittenOnlyOnInsertOrWithAChange() throws SQLException {
        database.execute("CREATE TABLE t (k INT PRIMARY KEY, v INT, revision INT, created INT NOT NULL, touched INT)");
        NaturalKeyUpsert<Edit> upsert = NaturalKeyUpsert.<Edit>into(pool, "t")
                .valueOnInsert("created", Edit::stamp)
                .valueOnChange("touched", Edit::stamp)
                .key("k", Edit::k)
                .value("v", Edit::v)
                .version("revision", Edit::revision)
                .build();
        String stamps = "SELECT CONCAT(created, ' ', touched) FROM t ORDER BY k";

        assertThat(outcomes(
                        upsert,
                        List.of(
                                new Edit(1, 1, 1, 10),
                                new Edit(2, 1, 1, 11),
                                new Edit(2, 2, 1, 12),
                                new Edit(2, 2, 1, 13))))
                .containsExactly(INSERTED, INSERTED, UPDATED, UNCHANGED);
        assertThat(column(stamps)).containsExactly("10 10", "11 12");

        assertThat(outcomes(upsert, List.of(new Edit(1, 1, 1, 20), new Edit(2, 3, 1, 21), new Edit(2, 4, 0, 22))))
                .containsExactly(UNCHANGED, UPDATED, STALE);
        assertThat(column(stamps)).containsExactly("10 10", "11 21");
    }

    @Test
    void everySpellingIsStoredAsItsValueOrRejectedWithItsCause() throws SQLException {
        SoftAssertions softly = new SoftAssertions();
        for (String block : SPELLINGS.split("\n(?=[A-Z]+(\\(.*\\))?\n)", -1)) {
            List<String> lines = block.lines().toList();
            NaturalKeyUpsert<Row> upsert =
                    into(setup.isInnoDb() ? lines.get(0).replace("TIMESTAMP", "DATETIME") : lines.get(0));
            List<String> expected = new ArrayList<>();
            List<Row> rows = new ArrayList<>();
            for (String line : lines.subList(1, lines.size())) {
                List<String> cells = cellsOf(line);
                for (String spelling : cells.subList(1, cells.size())) {
                    expected.add(cells.get(0));
                    rows.add(new Row(rows.size(), spelling));
                }
            }
            for (UpsertResult<Row> result : resultsOf(upsert, rows)) {
                String value = expected.get(result.row().k());
                if (value.startsWith("!")) {
                    softly.assertThat(result.reason()).as("%s", result.row()).contains(value.substring(1));
                } else {
                    softly.assertThat(keysWhere(value.equals("NULL") ? "v IS NULL" : "v = " + value))
                            .as("%s %s", result.row(), result.reason())
                            .contains(String.valueOf(result.row().k()));
                }
            }
            softly.assertThat(outcomes(upsert, rows)).isSubsetOf(UNCHANGED, REJECTED);
        }
        softly.assertAll();
    }

    @Test
    void dateKeepsTheDayThatWasWrittenAndAnInstantItsDayInUtc() throws SQLException {
        into("DATE")
                .upsertAll(rows(
                        OffsetDateTime.parse("2026-03-01T00:00+01:00"),
                        ZonedDateTime.parse("2026-03-01T23:00-05:00[America/New_York]"),
                        Instant.parse("2026-02-28T23:00:00Z")));

        assertThat(keysWhere("v = '2026-03-01'")).containsExactly("0", "1");
        assertThat(keysWhere("v = '2026-02-28'")).containsExactly("2");
    }

    @Test
    void emptyTextStaysTextAndIsRejectedWhereNullWouldBe() throws SQLException {
        into("VARCHAR(9)").upsertAll(rows("", "NULL", "\\N"));
        assertThat(keysWhere("v IS NOT NULL")).hasSize(3);

        assertThat(resultsOf(into("INT NOT NULL"), rows("")).get(0).reason()).isEqualTo("v is empty");
    }

    @Test
    void jsonThatSaysTheSameIsUnchanged() {
        List<List<String>> cases =
                DOCUMENTS.lines().map(RealTablesTest::cellsOf).toList();
        for (String type : setup == Setup.POSTGRES ? List.of("JSON", "JSONB") : List.of("JSON")) {
            NaturalKeyUpsert<Row> upsert = into(type);
            List<Row> second = rows(cases.stream().map(line -> line.get(2)).toArray());

            assertThat(resultsOf(
                            upsert, rows(cases.stream().map(line -> line.get(1)).toArray())))
                    .allSatisfy(result -> assertThat(result.reason()).isEmpty());
            assertThat(resultsOf(upsert, second))
                    .allSatisfy(result -> assertThat(result.outcome())
                            .hasToString(cases.get(result.row().k()).get(0)));
            assertThat(outcomes(upsert, second)).containsOnly(UNCHANGED, REJECTED);
            assertThatIllegalArgumentException()
                    .isThrownBy(NaturalKeyUpsert.into(pool, "t" + tables).key("v", row -> row)::build)
                    .withMessageContaining("cannot be part of the key");
        }
    }

    @Test
    void jsonKeepsEveryDigitOrItsRowIsRejected() throws SQLException {
        NaturalKeyUpsert<Row> upsert = into("JSON");
        List<Row> rows = rows(
                "[1.12345678901234567890123]",
                Arrays.toString(new Random(1).doubles(300, -180, 180).toArray()),
                "[0." + "1".repeat(80) + "]",
                "[".repeat(100_000));
        boolean mySql = setup.isInnoDb() && setup != Setup.MARIADB;

        assertThat(outcomes(upsert, rows)).containsExactly(INSERTED, INSERTED, mySql ? REJECTED : INSERTED, REJECTED);
        assertThat(outcomes(upsert, rows)).containsOnly(UNCHANGED, REJECTED);
        assertThat(column("SELECT v FROM t1 WHERE k = 0")).containsExactly("[1.12345678901234567890123]");
    }

    @Test
    void jsonThatIsTooMuchForTheDatabaseRejectsOnlyItsRow() {
        NaturalKeyUpsert<Row> upsert = into("JSON");
        // The paths of these numbers would fill 2 GB.
        String longPaths = "{\"" + "n".repeat(40_000) + "\":[" + "0.1234567890123456,".repeat(50_000) + "0]}";
        List<Row> rows = rows(longPaths, "[".repeat(150) + "]".repeat(150), "{}");
        boolean mySql = setup.isInnoDb() && setup != Setup.MARIADB;

        assertThat(outcomes(upsert, rows))
                .containsExactly(mySql ? REJECTED : INSERTED, setup.isInnoDb() ? REJECTED : INSERTED, INSERTED);
    }

    @Test
    void arraysAreFittedAndComparedElementByElement() {
        if (setup != Setup.POSTGRES) {
            return;
        }
        record Case(String type, Object value, Object same, Object other, Object bad) {}
        database.execute("CREATE TYPE genre AS ENUM ('rock', 'jazz')");
        UUID id = new UUID(1, 2);
        List<Case> cases = List.of(
                new Case("INT[]", new int[] {1, 2}, "{ 1, 2.0 }", List.of(2, 1), "{1,2"),
                new Case("INT[][]", new int[][] {{10}, {2}}, "[[10],[2]]", List.of(), "{{1},{2,3}}"),
                new Case(
                        "TEXT[]",
                        Arrays.asList("a,\"b\\", "NULL", null, "", " {}"),
                        "[\"a,\\\"b\\\\\",\"NULL\",null,\"\",\" {}\"]",
                        "{a}",
                        7),
                new Case("TEXT[]", List.of("a\u00a0b"), "[\"a\u00a0b\"]", List.of("a b"), 7),
                new Case("TEXT[]", List.of("\u001fa\u001f"), "{ \u001fa\u001f }", List.of("a"), 7),
                new Case("INT[]", new HashSet<>(List.of(2, 16)), "{2,16}", new LinkedHashSet<>(List.of(16, 2)), 7),
                new Case("VARCHAR(2)[]", List.of("ab"), "{ab}", "{AB}", "{abc}"),
                new Case("NUMERIC(4, 2)[]", List.of(1.005), "{1.01}", "{1}", "{100}"),
                new Case("REAL[]", List.of(1.2345678), new float[] {1.2345678f}, "{1}", "{x}"),
                new Case("BOOLEAN[]", List.of(true), "{yes}", "{f}", "{2}"),
                new Case("TIMESTAMPTZ(0)[]", List.of(EVENING.plusMillis(1)), "{2026-03-08T03:30+01}", "{NULL}", "{1}"),
                new Case("UUID[]", List.of(id), "{" + id.toString().replace("-", "") + "}", "{}", "{1}"),
                new Case("BYTEA[]", List.of(new byte[] {0, -1}), "{0x00FF}", "{}", "{1}"),
                new Case("JSONB[]", List.of("{\"a\":1}"), List.of("{ \"a\":1.0}"), "{1}", "{x}"),
                new Case("genre[]", List.of("rock"), "{rock}", "{jazz}", "{pop}"));

        assertSoftly(softly -> cases.forEach(array -> {
            NaturalKeyUpsert<Row> upsert = into(array.type());
            softly.assertThat(List.of(array.value(), array.value(), array.same(), array.other(), array.bad()))
                    .as(array.type())
                    .flatMap(value -> outcomes(upsert, List.of(new Row(1, value))))
                    .containsExactly(INSERTED, UNCHANGED, UNCHANGED, UPDATED, REJECTED);
        }));
    }

    private NaturalKeyUpsert<Row> into(String type) {
        tables++;
        database.execute("CREATE TABLE t" + tables + " (k INT PRIMARY KEY, v " + type + ")");
        return NaturalKeyUpsert.<Row>into(pool, "t" + tables)
                .key("k", Row::k)
                .value("v", Row::v)
                .build();
    }

    private List<String> keysWhere(String condition) throws SQLException {
        return column("SELECT k FROM t" + tables + " WHERE " + condition + " ORDER BY k");
    }

    private static List<String> cellsOf(String line) {
        return Arrays.stream(line.split("\\|", -1)).map(String::strip).toList();
    }

    private static List<Row> rows(Object... values) {
        return IntStream.range(0, values.length)
                .mapToObj(k -> new Row(k, values[k]))
                .toList();
    }

    private static <T> List<UpsertOutcome> outcomes(NaturalKeyUpsert<T> upsert, List<T> rows) {
        return resultsOf(upsert, rows).stream().map(UpsertResult::outcome).toList();
    }
}
