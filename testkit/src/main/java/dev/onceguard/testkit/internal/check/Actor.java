package dev.onceguard.testkit.internal.check;

import dev.onceguard.testkit.internal.handle.Handles;
import dev.onceguard.testkit.internal.handle.Records;
import dev.onceguard.testkit.internal.handle.Snapshot;
import dev.onceguard.testkit.internal.node.Gate;
import dev.onceguard.testkit.internal.node.NodeThread;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** One node of a schedule, as the check sees it. */
final class Actor {

    final int index;
    final NodeThread thread;
    final Handles handles;

    /** The halt that the story has already. A node stays at one while a duplicate runs. */
    Gate.@Nullable Halt told;

    /** How it has met another node in this JVM's memory, as a process could not, or null. */
    @Nullable
    String shared;

    private long movingSince = System.nanoTime();
    private boolean seenSpinning;

    Actor(int index, Records records, Runnable onChange, Consumer<String> onMisuse) {
        this.index = index;
        this.thread = new NodeThread(nameOf(index), onChange, onMisuse);
        this.handles = new Handles(thread.gate, records);
    }

    static String nameOf(int index) {
        return Character.toString('A' + index);
    }

    void start(Subject.Call call) {
        thread.start(() -> {
            var unused = handles.enter();
            try {
                return Snapshot.of(Answers.of(call.on(handles)));
            } finally {
                handles.cutConnections();
            }
        });
    }

    Gate.@Nullable Halt halt() {
        return thread.gate.halt();
    }

    void give(Gate.Order order) {
        movingSince = System.nanoTime();
        seenSpinning = false;
        thread.gate.give(order);
    }

    /** Only some looks at a spinning thread show it, and one is enough for the rest of its call. */
    boolean spinsForALock() {
        seenSpinning = seenSpinning || thread.spinsInH2() || thread.pausesForSqlite();
        return seenSpinning;
    }

    void waitsForSharedLock() {
        shared = this + " waits" + thread.whereItWaits() + " for a lock in this JVM that another node holds.";
    }

    long nanosOnItsWay() {
        return System.nanoTime() - movingSince;
    }

    /** A node that is in a call cuts its own connections, once that returns. */
    void crash() throws InterruptedException {
        boolean isInCall = thread.isInCall();
        give(Gate.Order.DIE);
        thread.awaitUnwinding();
        if (!isInCall) {
            handles.cutConnections();
        }
    }

    @Override
    public String toString() {
        return "Node " + nameOf(index);
    }
}
