package dev.onceguard.testkit.internal.check;

import dev.onceguard.testkit.internal.node.Gate;
import dev.onceguard.testkit.internal.node.Point;
import java.util.stream.Stream;

/** What goes wrong at one point of one node. Both are counted from 0. */
record Fault(Kind kind, boolean after, int node, int number, Point point) {

    enum Kind {
        CRASH("a crash before ", "a crash after "),
        LOSS("a lost request for ", "a lost reply to "),
        DUPLICATE("a duplicate before ", "a duplicate after "),
        PAUSE("a long pause before ", "a long pause after ");

        private final String before;
        private final String after;

        Kind(String before, String after) {
            this.before = before;
            this.after = after;
        }
    }

    /**
     * Before a point is not just after the one before: the handler may have read something between them. No request to the store
     * is lost, since the guard would send a result again in the background, and a node has none.
     */
    static Stream<Fault> allAt(Story.Event event) {
        return Stream.of(Kind.values())
                .flatMap(kind -> Stream.of(false, true)
                        .map(after -> new Fault(kind, after, event.node(), event.number(), event.point())))
                .filter(fault -> fault.kind != Kind.LOSS || fault.after || fault.point.kind() != Point.Kind.STORE);
    }

    boolean strikes(int halted, Gate.Halt halt) {
        return node == halted && number == halt.number() && after == (halt.deed() != null);
    }

    @Override
    public String toString() {
        return (after ? kind.after : kind.before) + point + (node == 0 ? "" : " on node " + Actor.nameOf(node));
    }
}
