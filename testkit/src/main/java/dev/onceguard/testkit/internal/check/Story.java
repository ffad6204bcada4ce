package dev.onceguard.testkit.internal.check;

import dev.onceguard.testkit.internal.node.Deed;
import dev.onceguard.testkit.internal.node.Point;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;

/** What happened in one schedule, in order. */
final class Story {

    /** A call that was made, after so many faults. */
    record Event(int node, int number, Point point, Deed deed, int faultsBefore) {}

    /** What one node does in a row shares a line. {@code value} is the user's own text, which may hold fresh ids. */
    private record Clause(String subject, String words, String value) {}

    private static final int MOST_LINES = 20;
    private static final int CLAUSES_IN_A_LINE = 5;

    private final List<Event> events = new ArrayList<>();
    private final List<Clause> clauses = new ArrayList<>();

    void add(Actor actor, Event event) {
        events.add(event);
        Point point = event.point();
        add(actor, event.deed().words() + (point.kind() == Point.Kind.STORE ? "" : point.site()), "");
    }

    void add(Actor actor, String words, String value) {
        add(new Clause(actor + " ", words, value));
    }

    /** Adds a line of its own. */
    void add(String sentence) {
        add(new Clause("", sentence, ""));
    }

    private void add(Clause clause) {
        // Such as the claims of a node that waits, or the writes of a loop.
        if (clauses.isEmpty() || !clauses.get(clauses.size() - 1).equals(clause)) {
            clauses.add(clause);
        }
    }

    List<Event> events() {
        return events;
    }

    List<Point> pointsOf(int node) {
        return events.stream()
                .filter(event -> event.node() == node)
                .map(Event::point)
                .toList();
    }

    Stream<Deed.Effect> effects() {
        return events.stream().flatMap(event -> event.deed().effects().stream());
    }

    boolean has(Deed.Claimed claimed) {
        return events.stream().anyMatch(event -> event.deed().claimed() == claimed);
    }

    long keys() {
        return events.stream()
                .flatMap(event -> event.deed().keys().stream())
                .distinct()
                .count();
    }

    int length() {
        return clauses.size();
    }

    /** Leaves out what only repeats what was said. */
    void endAt(int length) {
        clauses.subList(length, clauses.size()).clear();
    }

    String tell(UnaryOperator<String> masked) {
        List<String> lines = new ArrayList<>();
        for (int from = 0, to; from < clauses.size(); from = to) {
            to = endOfLine(from);
            List<String> parts = clauses.subList(from, to).stream()
                    .map(clause -> clause.words() + masked.apply(clause.value()))
                    .toList();
            String most = String.join(", ", parts.subList(0, parts.size() - 1));
            lines.add(String.format(
                    Locale.ROOT,
                    "%3d. %s%s%s.\n",
                    lines.size() + 1,
                    clauses.get(from).subject(),
                    most.isEmpty() ? "" : most + " and ",
                    parts.get(parts.size() - 1)));
        }
        if (lines.size() > MOST_LINES) {
            lines.subList(MOST_LINES / 2, lines.size() - MOST_LINES / 2).clear();
            lines.add(MOST_LINES / 2, "     ...\n");
        }
        return String.join("", lines);
    }

    private int endOfLine(int from) {
        String subject = clauses.get(from).subject();
        int to = from + 1;
        while (!subject.isEmpty()
                && to < Math.min(clauses.size(), from + CLAUSES_IN_A_LINE)
                && clauses.get(to).subject().equals(subject)) {
            to++;
        }
        return to;
    }
}
