package dev.onceguard.systemtests.faults;

import dev.onceguard.systemtests.faults.Execution.Excuse;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.EnumMap;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.BiConsumer;
import java.util.stream.Stream;

/** What the workers did and were told, key by key, and the promises that it breaks. */
final class History {

    private static final class Key {
        final List<Execution> executions = new ArrayList<>();
        final Set<String> recorded = new HashSet<>();
        long firstRecordedAt = Execution.NEVER;
    }

    final Map<String, Long> outcomes = new TreeMap<>();

    /** The operations that were repeated or not recorded. {@link #violations} counts them. */
    final Map<Excuse, Long> excuses = new EnumMap<>(Excuse.class);

    private final Map<Integer, Key> keys = new TreeMap<>();
    private final Map<String, Execution> executions = new HashMap<>();
    private final List<String> errors = new ArrayList<>();

    synchronized void read(Life worker, List<String> lines) {
        for (String line : lines) {
            String[] words = line.split(" ", -1);
            switch (words[0]) {
                case "start" -> started(worker, words);
                case "end" -> executions.get(words[2]).ended(Boolean.parseBoolean(words[3]), Long.parseLong(words[4]));
                case "answer" ->
                    answered(keyOf(words), words[2], Boolean.parseBoolean(words[3]), Long.parseLong(words[4]));
                case "refused" -> outcomes.merge(words[2], 1L, Long::sum);
                case "left-over" -> errors.add("a shutdown timed out: " + line);
                case "reached" -> worker.reached(Long.parseLong(words[1]));
                default -> {
                    // What an exit reports as left over is judged like any other operation.
                    if (!words[0].equals("done") && !line.startsWith("ERROR dev.onceguard: The JVM exits")) {
                        errors.add("untyped error: " + line);
                    }
                }
            }
        }
    }

    /** Adds a violation that belongs to no key. */
    synchronized void report(String violation) {
        errors.add(violation);
    }

    long calls() {
        return outcomes.values().stream().mapToLong(Long::longValue).sum();
    }

    long executions() {
        return executions.size();
    }

    /** The operations that only renewals can have protected. */
    long longExecutions() {
        return executions.values().stream().filter(Execution::outlastedALease).count();
    }

    Set<Integer> keys() {
        return keys.keySet();
    }

    /** Takes the answers that the store has at the end, and the answers in each key's business rows. */
    List<String> violations(Map<Integer, String> stored, Map<Integer, List<String>> rows) {
        List<String> found = new ArrayList<>(errors);
        keys.forEach((number, key) -> {
            BiConsumer<String, Boolean> report = (what, broken) -> {
                if (broken) {
                    found.add(what + ": " + Mode.of(number) + " key " + number + ", told " + key.recorded + ", stored "
                            + stored.get(number) + ", rows " + rows.get(number) + describe(key.executions));
                }
            };
            List<String> answer = Stream.ofNullable(stored.get(number)).toList();
            report.accept("two answers", key.recorded.size() > 1);
            report.accept("a recorded answer was lost", !answer.containsAll(key.recorded));
            report.accept(
                    "an answer that nothing produced",
                    !key.executions.stream().map(run -> run.answer).toList().containsAll(answer));
            report.accept(
                    "a run after the answer was recorded",
                    key.executions.stream().anyMatch(run -> run.calledAt > key.firstRecordedAt));
            report.accept(
                    "not exactly one business row",
                    Mode.of(number) != Mode.LEASE
                            && !rows.getOrDefault(number, List.of()).equals(answer));
            // A joined owner whose connection is cut runs on, but owns nothing and commits nothing.
            if (Mode.of(number) != Mode.JOINED) {
                key.executions.forEach(run -> checkOwnership(run, key.executions, answer, report));
            }
        });
        return found;
    }

    private void checkOwnership(
            Execution run, List<Execution> ofItsKey, List<String> stored, BiConsumer<String, Boolean> report) {
        report.accept(
                "two live owners",
                ofItsKey.stream().anyMatch(other -> !other.equals(run) && run.isIntrudedOnBy(other)));
        Optional<Execution> next = ofItsKey.stream()
                .filter(other -> other.attempt > run.attempt)
                .min(Comparator.comparingInt(other -> other.attempt));
        if (next.isPresent() && run.isRepeatedBy(next.get())) {
            report.accept("a healthy owner's operation ran again", isNone(run.excuseForRepeat(next.get())));
        } else if (run.returned() && !stored.contains(run.answer)) {
            report.accept("a finished operation was not recorded", isNone(run.excuseForNoRecord()));
        }
    }

    private boolean isNone(Excuse excuse) {
        excuses.merge(excuse, 1L, Long::sum);
        return excuse == Excuse.NONE;
    }

    private static String describe(List<Execution> runs) {
        long zero = runs.stream().mapToLong(run -> run.calledAt).min().orElse(0);
        StringBuilder text = new StringBuilder();
        runs.forEach(run -> text.append("\n    ").append(run.describe(zero)));
        return text.toString();
    }

    private void started(Life worker, String[] words) {
        Execution run = new Execution(
                worker,
                words[2],
                Integer.parseInt(words[3]),
                Boolean.parseBoolean(words[4]),
                Long.parseLong(words[5]),
                Long.parseLong(words[6]));
        executions.put(run.answer, run);
        keyOf(words).executions.add(run);
    }

    private void answered(Key key, String answer, boolean recorded, long at) {
        outcomes.merge(recorded ? "recorded answer" : "unrecorded answer", 1L, Long::sum);
        if (recorded) {
            key.recorded.add(answer);
            key.firstRecordedAt = Math.min(key.firstRecordedAt, at);
        } else {
            executions.get(answer).toldUnrecorded(at);
        }
    }

    private Key keyOf(String[] words) {
        return keys.computeIfAbsent(Integer.valueOf(words[1]), unused -> new Key());
    }
}
