package dev.onceguard.testkit.internal.check;

import dev.onceguard.testkit.internal.node.Gate;
import dev.onceguard.testkit.internal.node.Point;
import java.util.stream.Stream;

/** What goes wrong at one point of one node. Both are counted from 0. */
record Fault(Kind kind, boolean after, int node, int number, Point point) {

    enum Kind {
        CRASH("a crash"),
        LOST_REPLY("a lost reply"),
        DUPLICATE("a duplicate"),
        PAUSE("a long pause");

        private final String words;

        Kind(String words) {
            this.words = words;
        }
    }

    /** Before a point is not just after the one before: the handler may have read something between them. */
    static Stream<Fault> allAt(Story.Event event) {
        return Stream.of(Kind.values())
                .flatMap(kind -> (kind == Kind.LOST_REPLY ? Stream.of(true) : Stream.of(false, true))
                        .map(after -> new Fault(kind, after, event.node(), event.number(), event.point())));
    }

    boolean strikes(int halted, Gate.Halt halt) {
        return node == halted && number == halt.number() && after == (halt.deed() != null);
    }

    @Override
    public String toString() {
        return kind.words
                + (node == 0 ? "" : " on node " + Actor.nameOf(node))
                + (kind == Kind.LOST_REPLY ? " to " : after ? " after " : " before ")
                + point;
    }
}
