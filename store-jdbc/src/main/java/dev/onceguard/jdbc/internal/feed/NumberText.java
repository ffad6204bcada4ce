package dev.onceguard.jdbc.internal.feed;

import java.math.BigDecimal;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Reads a number as any locale writes it, unless two locales would read it differently. */
final class NumberText {

    /** More than any column holds, and few enough that rounding such a number takes no time. */
    private static final int MOST_DIGITS = 1000;

    private static final Pattern NEGATIVE = Pattern.compile("\\((\\d.*)\\)|(\\d.*)-");
    private static final Pattern EITHER_COMMA = Pattern.compile("[+-]?0*[1-9]\\d{0,2},\\d{3}");
    private static final Pattern EITHER_POINT = Pattern.compile("[+-]?0*[1-9]\\d{0,2}\\.\\d{3}");
    private static final Pattern DECIMAL_COMMA = Pattern.compile("[+-]?\\d*,\\d+([eE][+-]?\\d+)?");
    private static final Pattern UNIT = Pattern.compile("[\\p{Sc}%]");

    /** In threes, or as in India. The decimal mark is whichever does not part the groups. */
    private static final Pattern GROUPED = Pattern.compile("(?<whole>[+-]?[1-9]"
            + "(?:\\d{0,2}(?<mark>[,.'’_\\h])\\d{3}(?:\\k<mark>\\d{3})*|\\d?(?:,\\d\\d)+,\\d{3}(?!,)))"
            + "(?:(?!\\k<mark>)[.,](?<fraction>\\d+))?");

    private NumberText() {}

    static BigDecimal parse(String text) {
        try {
            return plain(text);
        } catch (NumberFormatException e) {
            return plain(withoutLocale(withPlainSign(text)));
        }
    }

    /** A point is a decimal point, but where no decimals are expected it is as likely to mark thousands. */
    static BigDecimal whole(String text) {
        BigDecimal number = parse(text);
        if (number.scale() == 3 && EITHER_POINT.matcher(withPlainSign(text)).matches()) {
            throw ambiguous("point");
        }
        return number;
    }

    /** Reads only what programs write for each other. */
    static BigDecimal plain(String text) {
        BigDecimal number = text.length() > 2 * MOST_DIGITS ? null : new BigDecimal(text);
        if (number == null || number.precision() > MOST_DIGITS || Math.abs((long) number.scale()) > MOST_DIGITS) {
            throw new IllegalArgumentException("is out of range");
        }
        return number;
    }

    private static String withPlainSign(String text) {
        Matcher negative = NEGATIVE.matcher(text);
        return negative.matches() ? negative.replaceFirst("-$1$2") : text.replace('−', '-');
    }

    private static String withoutLocale(String text) {
        if (EITHER_COMMA.matcher(text).matches()) {
            throw ambiguous("comma");
        }
        if (DECIMAL_COMMA.matcher(text).matches()) {
            return text.replace(',', '.');
        }
        Matcher grouped = GROUPED.matcher(text);
        // A lone point is a decimal point, however the sign was written.
        if (grouped.matches() && !EITHER_POINT.matcher(text).matches()) {
            String fraction = grouped.group("fraction");
            return grouped.group("whole").replaceAll("[^-\\d]", "") + (fraction == null ? "" : "." + fraction);
        }
        if (UNIT.matcher(text).find()) {
            throw new IllegalArgumentException(
                    "has a currency or percent sign, which the column cannot keep. Convert it in the getter");
        }
        if (text.equalsIgnoreCase("NaN")) {
            throw new IllegalArgumentException(
                    "is NaN, which may be a missing value or a failed calculation. Give null if it is missing");
        }
        return text;
    }

    private static IllegalArgumentException ambiguous(String mark) {
        return new IllegalArgumentException("is ambiguous: its " + mark + " may mark thousands or decimals."
                + " Parse it in the getter, with the feed's locale");
    }
}
