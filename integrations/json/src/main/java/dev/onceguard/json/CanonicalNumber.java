package dev.onceguard.json;

import java.math.BigInteger;

/** Spells each decimal value in one way. It works on the text, since an exponent can be too large for BigDecimal. */
final class CanonicalNumber {

    private CanonicalNumber() {}

    /** Returns {@code 0}, or digits with no zero at either end and an exponent: -1.50 gives {@code -15e-1}. */
    static String of(String number) {
        String sign = number.startsWith("-") ? "-" : "";
        int e = Math.max(number.indexOf('e'), number.indexOf('E'));
        String mantissa = number.substring(sign.length(), e < 0 ? number.length() : e);
        int point = mantissa.indexOf('.');
        String digits = mantissa.replace(".", "");

        int end = digits.length();
        while (end > 0 && digits.charAt(end - 1) == '0') {
            end--;
        }
        if (end == 0) {
            return "0";
        }
        int start = 0;
        while (digits.charAt(start) == '0') {
            start++;
        }
        BigInteger written = e < 0 ? BigInteger.ZERO : new BigInteger(number.substring(e + 1));
        int shift = (point < 0 ? digits.length() : point) - end;
        return sign + digits.substring(start, end) + "e" + written.add(BigInteger.valueOf(shift));
    }
}
