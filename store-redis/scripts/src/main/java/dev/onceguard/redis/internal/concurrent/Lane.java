package dev.onceguard.redis.internal.concurrent;

import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReentrantLock;
import org.jspecify.annotations.Nullable;

/**
 * Lets one caller at a time lead a round trip, and take along those who came during the last one. A caller who finds the lane
 * free leads at once. One who is kept waiting for too long goes alone, so in an outage all behave as if there were no lane.
 *
 * <p>Unlike with core's {@code Merger}, nobody leaves a trip that has begun, since its claim could land after the operation has
 * ended. And each passenger is told by itself what to do next, so that none waits for what only the others need.
 */
public final class Lane<T> {

    /** One call, made on the thread that enters with it. */
    public static final class Caller<T> {

        private final T item;
        private final Thread thread = Thread.currentThread();
        private final Runnable lead;
        private volatile @Nullable Runnable next;

        private Caller(T item, Leader<T> leader) {
            this.item = item;
            this.lead = () -> leader.lead(this);
        }

        public T item() {
            return item;
        }

        /** Wakes the caller, who runs this on its own thread. */
        public void tell(Runnable next) {
            this.next = next;
            LockSupport.unpark(thread);
        }

        /** Wakes the caller, who has nothing more to do. */
        public void dismiss() {
            tell(() -> {});
        }

        /** Lasts no longer than the trip, and keeps an interrupt for later. */
        private Runnable awaitWord() {
            boolean interrupted = false;
            Runnable word;
            while ((word = next) == null) {
                LockSupport.park(this);
                interrupted |= Thread.interrupted();
            }
            if (interrupted) {
                thread.interrupt();
            }
            return word;
        }
    }

    public interface Leader<T> {
        /** Has to call {@link #passOn} once, and to see that each passenger that it takes is told something once. */
        void lead(Caller<T> self);
    }

    private final long patience;

    /** Not a monitor, on which a virtual thread would pin its carrier. */
    private final ReentrantLock lock = new ReentrantLock();

    private final Queue<Caller<T>> waiting = new ArrayDeque<>();
    private boolean taken;
    private long takenAt;

    /** A caller waits until {@code patience} after the start of the turn that it found under way. */
    public Lane(Duration patience) {
        this.patience = patience.toNanos();
    }

    /** Leads, goes alone, or is taken along and does as it is told. */
    public void enter(T item, Leader<T> leader, Runnable alone) {
        Caller<T> caller = new Caller<>(item, leader);
        long now = System.nanoTime();
        long leaveAt;
        lock.lock();
        try {
            if (taken) {
                waiting.add(caller);
            } else {
                taken = true;
                takenAt = now;
                caller.next = caller.lead;
            }
            leaveAt = takenAt + patience;
        } finally {
            lock.unlock();
        }
        while (caller.next == null && leaveAt - now > 0 && !caller.thread.isInterrupted()) {
            LockSupport.parkNanos(this, leaveAt - now);
            now = System.nanoTime();
        }
        (caller.next == null && leave(caller) ? alone : caller.awaitWord()).run();
    }

    /** For the leader: takes up to this many of those who wait. */
    public List<Caller<T>> takePassengers(int most) {
        lock.lock();
        try {
            List<Caller<T>> passengers = new ArrayList<>(Math.min(most, waiting.size()));
            while (passengers.size() < most && !waiting.isEmpty()) {
                passengers.add(waiting.remove());
            }
            return passengers;
        } finally {
            lock.unlock();
        }
    }

    /** For the leader: makes the first who waits the next one. */
    public void passOn() {
        Caller<T> successor;
        lock.lock();
        try {
            successor = waiting.poll();
            taken = successor != null;
            takenAt = System.nanoTime();
        } finally {
            lock.unlock();
        }
        if (successor != null) {
            successor.tell(successor.lead);
        }
    }

    /** Returns false if the caller has been taken along, or chosen to lead. */
    private boolean leave(Caller<T> caller) {
        lock.lock();
        try {
            return waiting.remove(caller);
        } finally {
            lock.unlock();
        }
    }
}
