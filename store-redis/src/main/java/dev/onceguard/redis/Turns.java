package dev.onceguard.redis;

import java.util.Iterator;
import java.util.LinkedHashSet;
import java.util.Set;
import java.util.concurrent.locks.Condition;
import java.util.concurrent.locks.ReentrantLock;

/**
 * Lets a fixed number of calls in at a time, in the order in which they came. A semaphore would send a call to the back
 * each time that it woke to see whether the queue still moves.
 */
final class Turns {

    private final ReentrantLock lock = new ReentrantLock();
    private final Set<Condition> waiting = new LinkedHashSet<>();
    private int free;
    private long answeredAt = System.nanoTime();

    Turns(int atOnce) {
        this.free = atOnce;
    }

    void take(Deadline deadline) {
        lock.lock();
        try {
            if (free > 0) {
                free--;
            } else {
                await(deadline);
            }
        } finally {
            lock.unlock();
        }
    }

    private void await(Deadline deadline) {
        Condition turn = lock.newCondition();
        waiting.add(turn);
        try {
            while (waiting.contains(turn) && !deadline.isOver()) {
                turn.awaitNanos(deadline.nanosLeft());
                deadline.restartAt(answeredAt);
            }
        } catch (InterruptedException e) {
            if (!waiting.remove(turn)) {
                passOn();
            }
            throw Deadline.interrupted(e);
        }
        if (waiting.remove(turn)) {
            throw deadline.missed("a connection", null);
        }
    }

    void giveBack(boolean answered) {
        lock.lock();
        try {
            if (answered) {
                answeredAt = System.nanoTime();
            }
            passOn();
        } finally {
            lock.unlock();
        }
    }

    private void passOn() {
        if (waiting.isEmpty()) {
            free++;
        } else {
            Iterator<Condition> first = waiting.iterator();
            first.next().signal();
            first.remove();
        }
    }
}
