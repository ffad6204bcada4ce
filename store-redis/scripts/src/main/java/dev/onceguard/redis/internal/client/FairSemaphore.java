package dev.onceguard.redis.internal.client;

import java.util.LinkedHashSet;
import java.util.Set;
import java.util.concurrent.locks.Condition;
import java.util.concurrent.locks.ReentrantLock;

/**
 * Lets a fixed number of calls in at a time, in the order in which they came. The JDK's semaphore would send a call to the back
 * each time that it woke to see whether the queue still moves.
 */
public final class FairSemaphore {

    private final ReentrantLock lock = new ReentrantLock();
    private final Set<Condition> waiting = new LinkedHashSet<>();
    private int free;
    private long answeredAt = System.nanoTime();

    public FairSemaphore(int permits) {
        this.free = permits;
    }

    /** Returns false if the deadline came first. */
    public boolean acquire(Deadline deadline) throws InterruptedException {
        lock.lock();
        try {
            if (free > 0) {
                free--;
                return true;
            }
            Condition turn = lock.newCondition();
            waiting.add(turn);
            try {
                while (waiting.contains(turn) && !deadline.isOver()) {
                    turn.awaitNanos(deadline.nanosLeft());
                    deadline.restartAt(answeredAt);
                }
            } catch (InterruptedException e) {
                if (!waiting.remove(turn)) {
                    release(false);
                }
                throw e;
            }
            return !waiting.remove(turn);
        } finally {
            lock.unlock();
        }
    }

    public void release(boolean answered) {
        lock.lock();
        try {
            if (answered) {
                answeredAt = System.nanoTime();
            }
            if (waiting.isEmpty()) {
                free++;
            } else {
                Condition first = waiting.iterator().next();
                waiting.remove(first);
                first.signal();
            }
        } finally {
            lock.unlock();
        }
    }
}
