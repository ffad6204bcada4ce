package dev.onceguard.testkit.internal.check;

import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;

/**
 * Decides which node goes next: the latest to arrive that can. None goes on before all the others have halted or are known to wait
 * for a lock, so a schedule does not depend on the speed of its threads.
 */
final class Turns {

    private static final long POLL_MILLIS = 2;

    /** For a database that does not tell who waits. The SQL store gives up on a lock soon after. */
    private static final Duration TAKEN_AS_BLOCKED = Duration.ofSeconds(3);

    private static final Duration LONGEST_TURN = Duration.ofSeconds(20);

    private final Deque<Actor> active = new ArrayDeque<>();
    private final Semaphore changes = new Semaphore(0);

    void changed() {
        changes.release();
    }

    void arrive(Actor actor) {
        active.addFirst(actor);
    }

    void leave(Actor actor) {
        active.remove(actor);
    }

    void goLast(Actor actor) {
        leave(actor);
        active.addLast(actor);
    }

    boolean has(Actor actor) {
        return active.contains(actor);
    }

    boolean isOver() {
        return active.isEmpty();
    }

    /** Returns one that has ended, or else is halted. */
    Actor next() throws InterruptedException {
        long began = System.nanoTime();
        // A waiter that has just been let through may still be listed, so it has to be seen twice.
        for (int seenBlocked = 0; ; ) {
            changes.drainPermits();
            for (Actor actor : active) {
                if (actor.thread.result() != null) {
                    return actor;
                }
            }
            List<Actor> halted =
                    active.stream().filter(actor -> actor.halt() != null).toList();
            List<Actor> moving =
                    active.stream().filter(actor -> !halted.contains(actor)).toList();
            if (moving.isEmpty()) {
                return halted.get(0);
            }
            boolean blocked = !changes.tryAcquire(POLL_MILLIS, TimeUnit.MILLISECONDS)
                    && !halted.isEmpty()
                    && areBlocked(moving, halted)
                    && changes.availablePermits() == 0;
            seenBlocked = blocked ? seenBlocked + 1 : 0;
            if (seenBlocked == 2) {
                moving.stream().filter(actor -> waitsInJvm(actor, halted)).forEach(Actor::waitsForSharedLock);
                return halted.get(0);
            }
            refuseSharedExecutor(moving.get(0), halted);
            if (System.nanoTime() - began > LONGEST_TURN.toNanos()) {
                throw stuck(moving.get(0));
            }
        }
    }

    private static boolean areBlocked(List<Actor> moving, List<Actor> halted) {
        boolean mayBeHeld = halted.stream().anyMatch(actor -> actor.handles.mayHoldLocks());
        List<Actor> unexplained = moving.stream()
                .filter(actor -> !actor.thread.queuesInOnceguard() && !waitsInJvm(actor, halted))
                .filter(actor -> !mayBeHeld || !waitsUnlisted(actor))
                .toList();
        return unexplained.isEmpty()
                || (unexplained.stream().allMatch(actor -> actor.thread.isInCall())
                        && halted.stream().anyMatch(actor -> actor.handles.waiters() >= unexplained.size()));
    }

    private static boolean waitsUnlisted(Actor actor) {
        return actor.spinsForALock()
                || (actor.nanosOnItsWay() > TAKEN_AS_BLOCKED.toNanos() && !actor.thread.waitsForConnection());
    }

    private static boolean waitsInJvm(Actor actor, List<Actor> halted) {
        return halted.stream().anyMatch(other -> actor.thread.waitsForLockOf(other.thread));
    }

    /** A node that waits for a task while another is halted on a pool's thread has most likely queued behind it. */
    private static void refuseSharedExecutor(Actor moving, List<Actor> halted) {
        if (moving.nanosOnItsWay() > TAKEN_AS_BLOCKED.toNanos()
                && moving.thread.waitsForTask()
                && halted.stream().anyMatch(other -> other.thread.waitsForTask())) {
            throw new IllegalStateException(
                    moving + " waits" + moving.thread.whereItWaits() + " for an executor whose"
                            + " thread another node has. Two processes would not share it, so make the executor inside the call.");
        }
    }

    private static IllegalStateException stuck(Actor actor) {
        return new IllegalStateException(
                actor + " has waited" + actor.thread.whereItWaits() + " for "
                        + LONGEST_TURN.toSeconds() + " s"
                        + (actor.thread.waitsForConnection()
                                ? " for a connection. The nodes share the pool, so give it enough for three."
                                : ". Nodes run one at a time, so none may wait for another, but for its locks in a database."
                                        + " Take every connection from node.dataSource(pool), or in Spring from a DataSource bean."));
    }
}
