package dev.onceguard.json;

import static java.util.stream.Collectors.joining;

import java.math.BigDecimal;
import java.math.BigInteger;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;

/** Makes JSON values, spells them in random ways, and changes them in one place. */
record RandomJson(Random random) {

    private static final String CHARACTERS = "ab/\"\\\n\0\u00e9\u20ac\ud83d\ude02";

    Object value(int depth) {
        return switch (random.nextInt(depth == 0 ? 3 : 7)) {
            case 0 -> random.nextBoolean();
            case 1 -> text();
            case 2 ->
                new BigDecimal(
                        new BigInteger(random.nextInt(90), random).subtract(BigInteger.TEN), random.nextInt(-20, 20));
            case 3, 4 ->
                random.ints(random.nextInt(4))
                        .mapToObj(unused -> value(depth - 1))
                        .toList();
            default -> {
                Map<String, Object> members = new LinkedHashMap<>();
                random.ints(random.nextInt(4)).forEach(unused -> members.put(name(), value(depth - 1)));
                yield members;
            }
        };
    }

    Object change(Object value) {
        if (value instanceof List<?> list && !list.isEmpty()) {
            List<Object> changed = new ArrayList<>(list);
            int index = random.nextInt(list.size());
            Object element = changed.remove(index);
            if (random.nextInt(4) > 0) {
                changed.add(index, change(element));
            }
            return changed;
        }
        if (value instanceof Map<?, ?> map && !map.isEmpty()) {
            Map<Object, Object> changed = new LinkedHashMap<>(map);
            Object name = List.copyOf(map.keySet()).get(random.nextInt(map.size()));
            Object member = changed.remove(name);
            boolean rename = random.nextInt(4) == 0;
            changed.put(rename ? name + "x" : name, rename ? member : change(member));
            return changed;
        }
        if (value instanceof BigDecimal number) {
            return number.add(number.ulp());
        }
        if (value instanceof Boolean truth) {
            return !truth;
        }
        return value instanceof String text ? text + character() : List.of(value);
    }

    String spell(Object value) {
        return space() + bare(value) + space();
    }

    private String bare(Object value) {
        if (value instanceof List<?> list) {
            return list.stream().map(this::spell).collect(joining(",", "[", "]"));
        }
        if (value instanceof Map<?, ?> map) {
            List<String> members = new ArrayList<>();
            map.forEach((name, member) -> members.add(spell(name) + ":" + spell(member)));
            Collections.shuffle(members, random);
            return "{" + String.join(",", members) + "}";
        }
        if (value instanceof BigDecimal number) {
            int exponent = random.nextInt(-3, 4);
            BigDecimal mantissa =
                    number.setScale(number.scale() + random.nextInt(3)).movePointLeft(exponent);
            return mantissa.toPlainString() + (exponent == 0 ? "" : (random.nextBoolean() ? "e" : "E") + exponent);
        }
        if (value instanceof String text) {
            return text.codePoints().mapToObj(this::escape).collect(joining("", "\"", "\""));
        }
        return value.toString();
    }

    private String escape(int codePoint) {
        boolean mustEscape = codePoint < ' '
                || codePoint == '"'
                || codePoint == '\\'
                || Character.getType(codePoint) == Character.SURROGATE;
        String plain = Character.toString(codePoint);
        return mustEscape || random.nextBoolean()
                ? plain.chars().mapToObj(unit -> String.format("\\u%04x", unit)).collect(joining())
                : plain;
    }

    private String name() {
        return text().replaceAll("\\p{Cs}", "\ud83d\ude02");
    }

    private String text() {
        return random.ints(random.nextInt(5)).mapToObj(unused -> character()).collect(joining());
    }

    private String character() {
        return String.valueOf(CHARACTERS.charAt(random.nextInt(CHARACTERS.length())));
    }

    private String space() {
        return " \t\r\n".substring(random.nextInt(5));
    }
}
