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

    /** {@code value} is the user's own text, which may hold fresh ids. */
    private record Line(String words, String value) {}

    private static final int MOST_LINES = 30;

    private final List<Event> events = new ArrayList<>();
    private final List<Line> lines = new ArrayList<>();

    void add(Actor actor, Event event) {
        events.add(event);
        add(actor + " " + event.deed().words() + event.point().site());
    }

    void add(String words) {
        add(words, "");
    }

    void add(String words, String value) {
        Line line = new Line(words, value);
        // Such as the claims of a node that waits, or the writes of a loop.
        if (lines.isEmpty() || !lines.get(lines.size() - 1).equals(line)) {
            lines.add(line);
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

    int length() {
        return lines.size();
    }

    /** Leaves out lines that only repeat what was said. */
    void endAt(int length) {
        lines.subList(length, lines.size()).clear();
    }

    String tell(UnaryOperator<String> masked) {
        StringBuilder text = new StringBuilder();
        for (int i = 0; i < lines.size(); i++) {
            if (i < MOST_LINES / 2 || i >= lines.size() - MOST_LINES / 2) {
                text.append(String.format(Locale.ROOT, "%3d. ", i + 1))
                        .append(lines.get(i).words())
                        .append(masked.apply(lines.get(i).value()))
                        .append('\n');
            } else if (i == MOST_LINES / 2) {
                text.append("     ...\n");
            }
        }
        return text.toString();
    }
}
