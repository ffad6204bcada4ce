package dev.onceguard.jdbc.internal.feed;

import static java.time.ZoneOffset.UTC;

import dev.onceguard.internal.format.Bytes;
import java.math.BigDecimal;
import java.nio.ByteBuffer;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.LocalTime;
import java.time.OffsetDateTime;
import java.time.ZonedDateTime;
import java.time.temporal.TemporalAccessor;
import java.util.Date;
import java.util.Locale;
import java.util.UUID;
import java.util.regex.Pattern;

/** Reads the Java types that may stand for each kind of value. Text serves for all but bytes, as databases return it. */
final class Values {

    /** More than any column holds, and few enough that rounding such a number takes no time. */
    private static final int MOST_DIGITS = 1000;

    private static final int DATE_LENGTH = "2026-12-31".length();
    private static final Pattern PLAIN_TIMESTAMP = Pattern.compile("\\d{4}-\\d\\d-\\d\\d \\d\\d:\\d\\d:\\d\\d");
    private static final Pattern UUID_TEXT = Pattern.compile("\\p{XDigit}{8}(-\\p{XDigit}{4}){3}-\\p{XDigit}{12}");

    private Values() {}

    static String text(Object value) {
        if (value instanceof Enum<?> constant) {
            return constant.name();
        }
        if (!(value instanceof CharSequence
                || value instanceof Character
                || value instanceof UUID
                || value instanceof Long
                || value instanceof Integer)) {
            throw unfit(value, "text");
        }
        String text = value.toString();
        if (Bytes.hasLoneSurrogate(text)) {
            throw new IllegalArgumentException("has a lone surrogate, which is not Unicode text");
        }
        return text;
    }

    static BigDecimal number(Object value) {
        if (value instanceof Long || value instanceof Integer) {
            return BigDecimal.valueOf(((Number) value).longValue());
        }
        if (value instanceof Boolean truth) {
            return truth ? BigDecimal.ONE : BigDecimal.ZERO;
        }
        if (!(value instanceof Number || value instanceof String)) {
            throw unfit(value, "a number");
        }
        String digits = value.toString().strip();
        BigDecimal number = digits.length() > MOST_DIGITS ? null : new BigDecimal(digits);
        if (number == null || Math.abs((long) number.scale()) > MOST_DIGITS) {
            throw new IllegalArgumentException("is out of range");
        }
        return number;
    }

    static boolean truth(Object value) {
        return switch (value.toString().strip().toLowerCase(Locale.ROOT)) {
            case "true", "t", "1" -> true;
            case "false", "f", "0" -> false;
            default -> throw new IllegalArgumentException("is neither true nor false");
        };
    }

    /** A point in time becomes its date and time in UTC. */
    static LocalDateTime timestamp(Object value) {
        if (value instanceof String text) {
            return parseTimestamp(text.strip());
        } else if (value instanceof Instant instant) {
            return LocalDateTime.ofInstant(instant, UTC);
        } else if (value instanceof LocalDateTime time) {
            return time;
        } else if (value instanceof LocalDate date) {
            return date.atStartOfDay();
        } else if (value instanceof OffsetDateTime || value instanceof ZonedDateTime) {
            return timestamp(Instant.from((TemporalAccessor) value));
        } else if (value instanceof java.sql.Date date) {
            return timestamp(date.toLocalDate());
        } else if (value instanceof Date date && !(value instanceof java.sql.Time)) {
            return timestamp(date.toInstant());
        }
        throw unfit(value, "a date or time");
    }

    /** ISO 8601, with a T or a space. Any other spelling could be day first or month first, and is refused. */
    private static LocalDateTime parseTimestamp(String text) {
        if (text.length() <= DATE_LENGTH) {
            return LocalDate.parse(text).atStartOfDay();
        }
        if (PLAIN_TIMESTAMP.matcher(text).matches()) {
            // A replay reads one of these per row, and the general parser is several times slower.
            return LocalDateTime.of(
                    digits(text, 0, 4),
                    digits(text, 5, 7),
                    digits(text, 8, 10),
                    digits(text, 11, 13),
                    digits(text, 14, 16),
                    digits(text, 17, 19));
        }
        String iso = text.replace(' ', 'T');
        boolean zoned = iso.endsWith("Z") || iso.indexOf('+') > 0 || iso.lastIndexOf('-') > DATE_LENGTH;
        return zoned ? timestamp(OffsetDateTime.parse(iso)) : LocalDateTime.parse(iso);
    }

    private static int digits(String text, int from, int to) {
        return Integer.parseInt(text, from, to, 10);
    }

    static LocalTime time(Object value) {
        if (value instanceof LocalTime time) {
            return time;
        } else if (value instanceof String || value instanceof java.sql.Time) {
            return LocalTime.parse(value.toString().strip());
        }
        throw unfit(value, "a time of day");
    }

    static UUID uuid(Object value) {
        String text = value.toString().strip();
        if (!UUID_TEXT.matcher(text).matches()) {
            throw new IllegalArgumentException("is not a valid UUID");
        }
        return UUID.fromString(text);
    }

    static byte[] bytes(Object value) {
        if (value instanceof byte[] bytes) {
            return bytes;
        } else if (value instanceof ByteBuffer buffer) {
            byte[] bytes = new byte[buffer.remaining()];
            buffer.duplicate().get(bytes);
            return bytes;
        } else if (value instanceof UUID uuid) {
            return ByteBuffer.allocate(16)
                    .putLong(uuid.getMostSignificantBits())
                    .putLong(uuid.getLeastSignificantBits())
                    .array();
        }
        throw unfit(value, "bytes");
    }

    private static IllegalArgumentException unfit(Object value, String expected) {
        return new IllegalArgumentException(
                "takes " + expected + ", not a " + value.getClass().getName());
    }
}
