package dev.onceguard.jdbc.internal.feed;

import static java.lang.Integer.parseInt;
import static java.util.Map.entry;
import static java.util.regex.Pattern.CASE_INSENSITIVE;

import java.time.DateTimeException;
import java.time.DayOfWeek;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.LocalTime;
import java.time.Month;
import java.time.ZoneOffset;
import java.time.temporal.Temporal;
import java.util.Arrays;
import java.util.Locale;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Reads a date, a time and a zone as exports write them, unless that could mean two things. */
final class TimeText {

    private static final Pattern AS_STORED = Pattern.compile("\\d{4}-\\d\\d-\\d\\d \\d\\d:\\d\\d:\\d\\d");
    private static final Pattern SPACES = Pattern.compile("\\h+");
    private static final Pattern NUMBER = Pattern.compile("-?\\d+([.,]\\d+)?");

    // Spellings of their own: ISO 8601's basic format, the year last as in Date.toString, and .NET's old JSON.
    private static final Pattern BASIC = pattern("([12]\\d{3})([01]\\d)(\\d\\d)(?:T(\\d\\d)(\\d\\d)(\\d\\d)(.*))?");
    private static final Pattern YEAR_LAST = pattern("([a-z]{3} [a-z]{3} \\d\\d?) (\\d\\d:.+) (\\d{4})");
    private static final Pattern DOT_NET = pattern("/Date\\((-?\\d+)([+-]\\d{4})?\\)/");

    private static final Pattern DATE = pattern("(?:(?<weekday>(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*),? )?"
            + "(?<first>\\+?\\d+|[a-z]+)(?:st|nd|rd|th)?(?<mark>\\. ?|[-/ ])"
            + "(?<second>\\d+|[a-z]+)(?:st|nd|rd|th)?(?:[.,] ?|[-/ ])"
            + "(?<third>\\d+)(?:(?:T|,? | at )(?=\\d))?(?<rest>.*)");

    private static final Pattern TIME = pattern("(?<hour>\\d\\d?)(?=:| ?[ap]\\.?m)"
            + "(?::(?<minute>\\d\\d)(?::(?<second>\\d\\d)(?:[.,](?<fraction>\\d{1,9})\\d*)?)?)?"
            + "(?: ?(?<half>[ap])\\.?m\\b\\.?)?(?<rest>.*)");

    /** After the offset Java names the region, JavaScript and Go the zone, and Go adds its monotonic clock. */
    private static final Pattern OFFSET = pattern("(?:Z|(?:GMT|UTC)?(?<sign>[+-])(?<hours>\\d\\d?)"
            + "(?::?(?<minutes>\\d\\d)(?::(?<seconds>\\d\\d))?)?)"
            + "(?:\\[.+]| \\(.+\\)| [a-z]{3,5}| [+-]\\d+)?(?: m=[+-][\\d.]+)?");

    /** Hours from UTC, of the abbreviations that only one zone has. CST, IST and PST are among those that do not. */
    private static final Map<String, Integer> ZONES = Map.ofEntries(
            entry("UTC", 0),
            entry("GMT", 0),
            entry("UT", 0),
            entry("WET", 0),
            entry("WEST", 1),
            entry("CET", 1),
            entry("CEST", 2),
            entry("EET", 2),
            entry("EEST", 3),
            entry("HKT", 8),
            entry("SGT", 8),
            entry("JST", 9),
            entry("AEST", 10),
            entry("AEDT", 11),
            entry("NZST", 12),
            entry("NZDT", 13),
            entry("EDT", -4),
            entry("EST", -5),
            entry("MDT", -6),
            entry("PDT", -7));

    private TimeText() {}

    /** Returns an OffsetDateTime if the text has a zone, and otherwise a LocalDateTime. */
    static Temporal dateTime(String text) {
        if (AS_STORED.matcher(text).matches()) {
            // A replay reads one of these per row, and the general way is several times slower.
            return LocalDateTime.of(
                    parseInt(text, 0, 4, 10),
                    parseInt(text, 5, 7, 10),
                    parseInt(text, 8, 10, 10),
                    parseInt(text, 11, 13, 10),
                    parseInt(text, 14, 16, 10),
                    parseInt(text, 17, 19, 10));
        }
        Matcher dotNet = DOT_NET.matcher(text);
        if (dotNet.matches()) {
            return Instant.ofEpochMilli(Long.parseLong(dotNet.group(1)))
                    .atOffset(dotNet.group(2) == null ? ZoneOffset.UTC : offset(dotNet.group(2)));
        }
        Matcher date = match(DATE, inCommonOrder(text));
        Matcher time = TIME.matcher(date.group("rest"));
        boolean timed = time.matches();
        LocalDateTime local = dateOf(date).atTime(timed ? timeOf(time) : LocalTime.MIDNIGHT);
        String zone = (timed ? time : date).group("rest").strip();
        if (!timed && zone.matches("[+-]\\d+")) {
            throw new DateTimeException("A number after a date need not be an offset");
        }
        return zone.isEmpty() ? local : local.atOffset(offset(zone));
    }

    static LocalTime time(String text) {
        Matcher time = match(TIME, withPlainSpaces(text));
        String zone = time.group("rest").strip();
        if (!zone.isEmpty()) {
            match(OFFSET, zone);
            throw new IllegalArgumentException("has a zone, which the column cannot keep. Convert it in the getter");
        }
        return timeOf(time);
    }

    private static String inCommonOrder(String text) {
        Matcher basic = BASIC.matcher(text);
        if (basic.matches()) {
            return basic.replaceFirst(basic.group(4) == null ? "$1-$2-$3" : "$1-$2-$3T$4:$5:$6$7");
        }
        if (NUMBER.matcher(text).matches()) {
            throw ambiguous("a bare number may count days, seconds or milliseconds");
        }
        String spaced = withPlainSpaces(text);
        Matcher yearLast = YEAR_LAST.matcher(spaced);
        return yearLast.matches() ? yearLast.replaceFirst("$1 $3 $2") : spaced;
    }

    private static String withPlainSpaces(String text) {
        return SPACES.matcher(text).replaceAll(" ");
    }

    private static LocalDate dateOf(Matcher parts) {
        LocalDate date = dateOf(parts.group("first"), parts.group("mark"), parts.group("second"), parts.group("third"));
        String weekday = parts.group("weekday");
        if (weekday != null && named(DayOfWeek.values(), weekday) != date.getDayOfWeek()) {
            throw new IllegalArgumentException("has a day of the week that is not its date's");
        }
        return date;
    }

    private static LocalDate dateOf(String first, String mark, String second, String third) {
        if (!isName(first) && first.length() >= 4) {
            return LocalDate.of(parseInt(first), month(second), parseInt(third));
        }
        if (third.length() <= 2) {
            throw ambiguous("its year has no century");
        }
        if (third.length() != 4) {
            throw new DateTimeException("No part is a year");
        }
        int year = parseInt(third);
        if (isName(first)) {
            return LocalDate.of(year, month(first), parseInt(second));
        }
        // No locale that writes dots puts the month first.
        if (isName(second) || mark.startsWith(".") || parseInt(first) > 12) {
            return LocalDate.of(year, month(second), parseInt(first));
        }
        LocalDate date = LocalDate.of(year, parseInt(first), parseInt(second));
        if (date.getDayOfMonth() <= 12 && date.getDayOfMonth() != date.getMonthValue()) {
            throw ambiguous("the day or the month may come first");
        }
        return date;
    }

    private static Month month(String text) {
        return isName(text) ? named(Month.values(), text) : Month.of(parseInt(text));
    }

    private static boolean isName(String text) {
        return Character.isLetter(text.charAt(0));
    }

    private static <E extends Enum<E>> E named(E[] constants, String start) {
        return Arrays.stream(constants)
                .filter(constant -> start.length() >= 3 && constant.name().startsWith(start.toUpperCase(Locale.ROOT)))
                .findFirst()
                .orElseThrow(() -> new DateTimeException("Not an English name"));
    }

    private static LocalTime timeOf(Matcher time) {
        int hour = parseInt(time.group("hour"));
        String half = time.group("half");
        if (half != null) {
            if (hour < 1 || hour > 12) {
                throw new DateTimeException("Not an hour of half a day");
            }
            hour = hour % 12 + (half.equalsIgnoreCase("p") ? 12 : 0);
        }
        String fraction = time.group("fraction");
        int nanos = fraction == null ? 0 : parseInt(fraction + "0".repeat(9 - fraction.length()));
        return LocalTime.of(hour, orZero(time.group("minute")), orZero(time.group("second")), nanos);
    }

    private static ZoneOffset offset(String zone) {
        Integer hours = ZONES.get(zone.toUpperCase(Locale.ROOT));
        if (hours != null) {
            return ZoneOffset.ofHours(hours);
        }
        if (zone.length() >= 3 && zone.chars().allMatch(Character::isUpperCase)) {
            throw ambiguous("its zone's abbreviation may stand for several offsets");
        }
        Matcher offset = match(OFFSET, zone);
        int sign = "-".equals(offset.group("sign")) ? -1 : 1;
        return ZoneOffset.ofHoursMinutesSeconds(
                sign * orZero(offset.group("hours")),
                sign * orZero(offset.group("minutes")),
                sign * orZero(offset.group("seconds")));
    }

    private static int orZero(@Nullable String digits) {
        return digits == null ? 0 : parseInt(digits);
    }

    private static Matcher match(Pattern pattern, String text) {
        Matcher matcher = pattern.matcher(text);
        if (!matcher.matches()) {
            throw new DateTimeException("Not a known spelling");
        }
        return matcher;
    }

    private static Pattern pattern(String regex) {
        return Pattern.compile(regex, CASE_INSENSITIVE);
    }

    private static IllegalArgumentException ambiguous(String cause) {
        return new IllegalArgumentException(
                "is ambiguous: " + cause + ". Parse it in the getter, with the feed's format");
    }
}
