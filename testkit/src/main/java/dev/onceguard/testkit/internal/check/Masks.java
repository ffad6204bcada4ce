package dev.onceguard.testkit.internal.check;

import dev.onceguard.testkit.internal.handle.Snapshot;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.UnaryOperator;
import java.util.regex.MatchResult;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Numbers the fresh ids in one failure's values, so that its report is the same in every run. */
final class Masks implements UnaryOperator<String> {

    private static final int LONGEST = 200;
    private static final int LONGEST_STATUS = 3;
    private static final Pattern WORD = Pattern.compile("[\\p{Alnum}_]++(?:[-:.][\\p{Alnum}_]++)*+");

    private static final Pattern TIME = Pattern.compile("\\d:\\d\\d|^\\d{10,13}$");

    private final List<String> steady;
    private final boolean answersAreSteady;
    private final Map<String, Integer> numbers = new HashMap<>();

    /** What both clean answers have is no fresh id, unless it is a time. */
    Masks(List<Snapshot> cleanAnswers) {
        List<String> second = wordsOf(cleanAnswers.get(1));
        this.steady =
                wordsOf(cleanAnswers.get(0)).stream().filter(second::contains).toList();
        this.answersAreSteady = cleanAnswers.get(0).equals(cleanAnswers.get(1));
    }

    private static List<String> wordsOf(Snapshot value) {
        return WORD.matcher(value.toString()).results().map(MatchResult::group).toList();
    }

    @Override
    public String apply(String value) {
        return shortened(WORD.matcher(value).replaceAll(word -> Matcher.quoteReplacement(mask(word.group()))));
    }

    private String mask(String word) {
        return (steady.contains(word) && !TIME.matcher(word).find())
                        || word.chars().noneMatch(Character::isDigit)
                        || (answersAreSteady && word.length() <= LONGEST_STATUS)
                ? word
                : "<id " + numbers.computeIfAbsent(word, unused -> numbers.size() + 1) + ">";
    }

    static String shortened(String value) {
        String line = value.replaceAll("\\s+", " ");
        return line.length() <= LONGEST ? line : line.substring(0, LONGEST) + "...";
    }
}
