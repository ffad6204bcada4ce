package dev.onceguard.systemtests;

import java.util.Arrays;
import java.util.List;

/** One way to place an order, and the point at which its process stops. */
record Cell(Mode mode, Point point) {

    enum Mode {
        LEASE,
        JOINED,
        COMPLETE_IN
    }

    /** What has just happened. Lease mode commits the order before the completion, and the others after it. */
    enum Point {
        CLAIM,
        CHARGE,
        STEP,
        INSERT,
        COMPLETION,
        COMMIT
    }

    /** A joined transaction has no steps. */
    static List<Cell> all() {
        return Arrays.stream(Mode.values())
                .flatMap(mode -> Arrays.stream(Point.values()).map(point -> new Cell(mode, point)))
                .filter(cell -> cell.mode != Mode.JOINED || cell.point != Point.STEP)
                .toList();
    }

    String key() {
        return mode + "-after-" + point;
    }

    /** Whether an open transaction has written the record at this point. */
    boolean locksRecord() {
        return switch (mode) {
            case LEASE -> false;
            case JOINED -> point != Point.COMMIT;
            case COMPLETE_IN -> point == Point.COMPLETION;
        };
    }

    boolean hasStoredStep() {
        return mode != Mode.JOINED && point.compareTo(Point.STEP) >= 0;
    }
}
