package dev.onceguard.jdbc.internal.database.mysql;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.onceguard.jdbc.internal.feed.JsonDocument;
import java.math.BigDecimal;
import java.sql.SQLDataException;
import java.util.HexFormat;
import java.util.Map;

/**
 * Keeps the digits of a document's numbers on MySQL. Its JSON parser turns them into doubles, and not always into the
 * nearest, so the long ones are put back as SQL literals, which it reads exactly.
 */
final class JsonNumbers {

    private static final int DECIMAL_DIGITS = 65;
    private static final int DECIMAL_SCALE = 30;

    /** A quarter of the packet that a server takes by default. A longer statement would stop the whole load. */
    private static final long MOST_BYTES = 16 << 20;

    private JsonNumbers() {}

    static String placeholder(String column, JsonDocument document) throws SQLDataException {
        if (document.longNumberBytes() == 0) {
            return "?";
        }
        if (document.longNumberBytes() > MOST_BYTES) {
            throw new SQLDataException(
                    column + " has too many numbers of over 15 digits for MySQL to keep them exactly in JSON."
                            + " Round them, or write them as strings",
                    "22003");
        }
        StringBuilder sql = new StringBuilder("JSON_REPLACE(CAST(? AS JSON)");
        for (Map.Entry<String, BigDecimal> number : document.longNumbers().entrySet()) {
            // A path holds the feed's text, and in hexadecimal that needs no escaping under any sql_mode.
            sql.append(", _utf8mb4 X'")
                    .append(HexFormat.of().formatHex(number.getKey().getBytes(UTF_8)))
                    .append("', ")
                    .append(literal(column, number.getValue().stripTrailingZeros()));
        }
        return sql.append(')').toString();
    }

    private static String literal(String column, BigDecimal number) throws SQLDataException {
        if (number.scale() <= DECIMAL_SCALE && number.precision() - Math.min(number.scale(), 0) <= DECIMAL_DIGITS) {
            return number.toPlainString();
        }
        double nearest = number.doubleValue();
        if (Double.isFinite(nearest) && BigDecimal.valueOf(nearest).compareTo(number) == 0) {
            return number.unscaledValue() + "e" + -number.scale();
        }
        throw new SQLDataException(
                column + " has a number with more digits than MySQL keeps in JSON. Write it as a string", "22003");
    }
}
