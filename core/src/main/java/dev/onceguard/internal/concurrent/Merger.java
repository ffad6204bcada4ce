package dev.onceguard.internal.concurrent;

import static java.util.Objects.requireNonNull;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Lets callers who arrive during a round trip share the next one.
 *
 * <p>One trip is under way at a time. A caller who finds none leaves at once: no timer waits for company. When a trip
 * ends, the first of those who came meanwhile leads the next, on its own thread, and takes the others along.
 *
 * <p>No caller's trouble may become another's. If a shared trip fails, each of its callers sends its own item again, so
 * sending must be safe to repeat. If a trip stalls, those who wait start the next without it, and after twice that time
 * those in it leave it and go alone. Waiting is not interruptible, just as the trip itself would not be.
 *
 * <p>A burst must not pass for a stall, or every caller would queue at the pool. So a trip takes a bounded number along, and only
 * a few go alone at a time.
 */
public final class Merger<T, R> {

    public interface Sender<T, R> {
        /** Answers in the order of the items. */
        List<R> send(List<T> items);
    }

    private static final int MOST_ABOARD = 256;
    private static final int MOST_ALONE = 8;
    private static final long LONGEST_GATHERING = TimeUnit.MILLISECONDS.toNanos(1);
    private static final long LONGEST_WAIT_TO_GO_ALONE = TimeUnit.SECONDS.toNanos(20);

    private enum Turn {
        WAIT,
        LEAD,
        ANSWERED,
        ALONE
    }

    private final class Call {
        final T item;
        final Thread thread = Thread.currentThread();
        volatile Turn turn = Turn.WAIT;
        volatile @Nullable Trip trip;
        long ticket;

        @Nullable
        R answer;

        Call(T item) {
            this.item = item;
        }

        void wake(Turn next) {
            turn = next;
            if (!thread.equals(Thread.currentThread())) {
                LockSupport.unpark(thread);
            }
        }
    }

    private final class Trip {
        final long startedAt = stalls.now();
    }

    private final Sender<T, R> sender;
    private final StallDetector stalls;
    private final Supplier<RuntimeException> tooSlow;

    /** Not a monitor, on which a virtual thread would pin its carrier. It is never held during a trip. */
    private final ReentrantLock lock = new ReentrantLock();

    private final Queue<Call> waiting = new ArrayDeque<>();
    private final Semaphore alone = new Semaphore(MOST_ALONE);
    private volatile @Nullable Trip current;
    private volatile long tickets;

    /** How many the last trip took along, or half of what this was before if that is more. */
    private volatile int recentCrowd;

    private volatile long boarded;

    /** {@code tooSlow} makes the exception for a caller whose shared trip failed, and who waited in vain to go alone. */
    public Merger(Sender<T, R> sender, StallDetector stalls, Supplier<RuntimeException> tooSlow) {
        this.tooSlow = tooSlow;
        this.sender = sender;
        this.stalls = stalls;
    }

    public R send(T item) {
        Call call = new Call(item);
        lock.lock();
        try {
            call.ticket = tickets;
            tickets = call.ticket + 1;
            waiting.add(call);
            moveOnFrom(null);
        } finally {
            lock.unlock();
        }
        if (!awaitTurn(call)) {
            if (call.turn == Turn.LEAD) {
                lead(call);
            }
            if (call.turn == Turn.ANSWERED) {
                return requireNonNull(call.answer);
            }
            awaitLeaveToGoAlone();
        }
        try {
            return sendAlone(item);
        } finally {
            alone.release();
        }
    }

    private void awaitLeaveToGoAlone() {
        long deadline = System.nanoTime() + LONGEST_WAIT_TO_GO_ALONE;
        boolean interrupted = false;
        try {
            while (true) {
                try {
                    if (alone.tryAcquire() || alone.tryAcquire(deadline - System.nanoTime(), TimeUnit.NANOSECONDS)) {
                        return;
                    }
                    throw tooSlow.get();
                } catch (InterruptedException e) {
                    interrupted = true;
                }
            }
        } finally {
            if (interrupted) {
                Thread.currentThread().interrupt();
            }
        }
    }

    boolean isBusy() {
        return current != null;
    }

    public R sendAlone(T item) {
        return sender.send(List.of(item)).get(0);
    }

    /** Returns true if the caller has left a stalled trip, with leave to go alone. */
    private boolean awaitTurn(Call call) {
        boolean interrupted = false;
        boolean hasLeft = false;
        while (call.turn == Turn.WAIT) {
            Trip own = call.trip;
            Trip awaited = own != null ? own : current;
            long left = awaited == null ? stalls.nanos() : stalls.leftFor(awaited.startedAt);
            if (awaited != null && left <= 0) {
                moveOnFrom(awaited);
                if (own != null && left <= -stalls.nanos() && alone.tryAcquire()) {
                    hasLeft = true;
                    break;
                }
                left = stalls.nanos();
            }
            if (call.turn == Turn.WAIT) {
                // Those in front watch for a stall. Thousands who all woke to do so would cause one.
                long tripsAhead = own != null ? 0 : Math.max(0, call.ticket - boarded) / MOST_ABOARD;
                LockSupport.parkNanos(this, left + tripsAhead * stalls.nanos());
                interrupted |= Thread.interrupted();
            }
        }
        if (interrupted) {
            Thread.currentThread().interrupt();
        }
        return hasLeft;
    }

    /** Makes the first who waits the next leader, unless somebody has done that already. */
    @SuppressWarnings("ReferenceEquality") // A trip has only its identity.
    private void moveOnFrom(@Nullable Trip past) {
        lock.lock();
        try {
            if (current == past) {
                Call leader = waiting.poll();
                current = leader == null ? null : new Trip();
                if (leader != null) {
                    leader.trip = current;
                    leader.wake(Turn.LEAD);
                }
            }
        } finally {
            lock.unlock();
        }
    }

    private void lead(Call leader) {
        Trip trip = requireNonNull(leader.trip);
        gather(trip);
        List<Call> calls = board(leader, trip);
        List<T> items = new ArrayList<>(calls.size());
        calls.forEach(call -> items.add(call.item));
        // A pool refuses an interrupted thread, which would fail the others too.
        boolean interrupted = calls.size() > 1 && Thread.interrupted();
        Turn outcome = Turn.ALONE;
        try {
            List<R> answers = sender.send(items);
            for (int i = 0; i < calls.size(); i++) {
                calls.get(i).answer = answers.get(i);
            }
            outcome = Turn.ANSWERED;
        } catch (RuntimeException e) {
            if (calls.size() == 1) {
                throw e;
            }
        } finally {
            stalls.learnFrom(trip.startedAt);
            moveOnFrom(trip);
            for (Call call : calls) {
                call.wake(outcome);
            }
            if (interrupted) {
                Thread.currentThread().interrupt();
            }
        }
    }

    /**
     * A trip that ends wakes its callers one by one. If the first of them led the next at once, it would go alone, and all the others
     * would wait it out. So after a crowded trip the leader lets threads that are ready to run go first, while more of them arrive.
     */
    @SuppressWarnings("ThreadPriorityCheck") // Only the size of a trip depends on it.
    private void gather(Trip trip) {
        if (recentCrowd < 2) {
            return;
        }
        long before;
        do {
            before = tickets;
            Thread.yield();
        } while (tickets != before
                && tickets - boarded < MOST_ABOARD
                && stalls.now() - trip.startedAt < LONGEST_GATHERING);
    }

    private List<Call> board(Call leader, Trip trip) {
        List<Call> calls = new ArrayList<>();
        calls.add(leader);
        lock.lock();
        try {
            for (Call call; calls.size() < MOST_ABOARD && (call = waiting.poll()) != null; ) {
                call.trip = trip;
                calls.add(call);
            }
            boarded = tickets - waiting.size();
            recentCrowd = Math.max(calls.size(), recentCrowd / 2);
        } finally {
            lock.unlock();
        }
        return calls;
    }
}
