package dev.onceguard.systemtests.faults;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.BiConsumer;
import java.util.stream.Stream;

/** What the workers did and were told, key by key, and the promises that it breaks. */
final class History {

    /** The database's wall clock times the lease, and may be slewed against the workers' monotonic one. */
    private static final long CLOCK_SLACK = 20_000_000;

    private record Execution(String answer, int attempt, long calledAt, long startedAt) {}

    private static final class Key {
        final List<Execution> executions = new ArrayList<>();
        final Set<String> recorded = new HashSet<>();
        long firstRecordedAt = Long.MAX_VALUE;
    }

    final Map<String, Long> outcomes = new TreeMap<>();
    private final Map<Integer, Key> keys = new TreeMap<>();
    private final Map<String, Long> ends = new HashMap<>();
    private final List<String> errors = new ArrayList<>();

    void read(List<String> lines) {
        for (String line : lines) {
            String[] words = line.split(" ", -1);
            switch (words[0]) {
                case "start" ->
                    keyOf(words)
                            .executions
                            .add(new Execution(
                                    words[2],
                                    Integer.parseInt(words[3]),
                                    Long.parseLong(words[4]),
                                    Long.parseLong(words[5])));
                case "end" -> ends.put(words[2], Long.parseLong(words[3]));
                case "answer" ->
                    answered(keyOf(words), words[2], Boolean.parseBoolean(words[3]), Long.parseLong(words[4]));
                case "refused" -> outcomes.merge(words[2], 1L, Long::sum);
                case "clock" -> {}
                default -> errors.add("untyped error: " + line);
            }
        }
    }

    long calls() {
        return outcomes.values().stream().mapToLong(Long::longValue).sum();
    }

    long executions() {
        return keys.values().stream().mapToLong(key -> key.executions.size()).sum();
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
                            + stored.get(number) + ", rows " + rows.get(number) + ", " + key.executions);
                }
            };
            List<String> answer = Stream.ofNullable(stored.get(number)).toList();
            report.accept("two answers", key.recorded.size() > 1);
            report.accept("a recorded answer was lost", !answer.containsAll(key.recorded));
            report.accept(
                    "an answer that nothing produced",
                    !key.executions.stream().map(Execution::answer).toList().containsAll(answer));
            report.accept(
                    "a run after the answer was recorded",
                    key.executions.stream().anyMatch(run -> run.calledAt() > key.firstRecordedAt));
            report.accept(
                    "not exactly one business row",
                    Mode.of(number) != Mode.LEASE
                            && !rows.getOrDefault(number, List.of()).equals(answer));
            // A joined owner whose connection is cut runs on, but owns nothing and commits nothing.
            report.accept(
                    "two live owners",
                    Mode.of(number) != Mode.JOINED
                            && key.executions.stream()
                                    .anyMatch(one -> key.executions.stream()
                                            .anyMatch(other -> !one.equals(other) && intrudes(other, one))));
        });
        return found;
    }

    /** An owner is live for at least one lease from its call, unless its operation has ended. */
    private boolean intrudes(Execution intruder, Execution owner) {
        long liveUntil = Math.min(
                owner.calledAt() + Worker.LEASE.toNanos() - CLOCK_SLACK,
                ends.getOrDefault(owner.answer(), Long.MAX_VALUE));
        return intruder.attempt() == owner.attempt()
                || (intruder.attempt() > owner.attempt() && intruder.startedAt() < liveUntil);
    }

    private void answered(Key key, String answer, boolean recorded, long at) {
        outcomes.merge(recorded ? "recorded answer" : "unrecorded answer", 1L, Long::sum);
        if (recorded) {
            key.recorded.add(answer);
            key.firstRecordedAt = Math.min(key.firstRecordedAt, at);
        }
    }

    private Key keyOf(String[] words) {
        return keys.computeIfAbsent(Integer.valueOf(words[1]), unused -> new Key());
    }
}
