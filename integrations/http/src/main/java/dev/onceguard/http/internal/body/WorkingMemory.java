package dev.onceguard.http.internal.body;

import dev.onceguard.http.Refusal;
import dev.onceguard.internal.Log;
import java.time.Duration;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;

/**
 * Bounds the heap of the short steps that need a whole body at once and copy it several times. They take turns, and one that
 * needs more than there is runs alone. No turn lasts while a client sends or receives.
 */
public final class WorkingMemory {

    /** One for all entry points, since they share the heap. */
    public static final WorkingMemory SHARED =
            new WorkingMemory(Runtime.getRuntime().maxMemory() / 4, Duration.ofMinutes(2));

    /** A JSON object of many short members takes this many times its size to put in order. */
    private static final int COPIES = 16;

    private static final int UNIT = 64 << 10;

    /** Two lanes, so that a modest body never queues behind the largest. */
    private final Lane modest;

    private final Lane large;
    private final Duration longestWait;

    public WorkingMemory(long bytes, Duration longestWait) {
        this.modest = new Lane(bytes / 4);
        this.large = new Lane(bytes - bytes / 4);
        this.longestWait = longestWait;
    }

    /** Returns a turn that is not yet taken. */
    public Turn turnFor(long bodySize) {
        long units = bodySize <= Spool.SMALL ? 0 : bodySize * COPIES / UNIT + 1;
        Lane lane = units <= modest.units / 4 ? modest : large;
        return new Turn(lane.free, (int) Math.min(units, lane.units));
    }

    private static final class Lane {
        final int units;
        final Semaphore free;

        Lane(long bytes) {
            this.units = (int) Math.max(1, Math.min(bytes / UNIT, Integer.MAX_VALUE));
            this.free = new Semaphore(units, true);
        }
    }

    /** Taking it again does nothing. */
    public final class Turn implements AutoCloseable {
        private final Semaphore free;
        private final int units;
        private boolean mayAsk;
        private boolean held;
        private boolean missed;

        private Turn(Semaphore free, int units) {
            this.free = free;
            this.units = units;
            this.mayAsk = units > 0;
        }

        /** Waits up to the deadline. Work that has begun goes on after that, and new work {@link #refuseIfMissed stops}. */
        public synchronized void await() {
            if (mayAsk) {
                mayAsk = false;
                try {
                    held = free.tryAcquire(units, longestWait.toNanos(), TimeUnit.NANOSECONDS);
                } catch (InterruptedException e) {
                    Thread.currentThread().interrupt();
                }
                missed = !held;
            }
        }

        public synchronized boolean wasMissed() {
            return missed;
        }

        public void refuseIfMissed() throws Refusal {
            if (wasMissed()) {
                Log.write(
                        System.Logger.Level.WARNING,
                        "A request is refused with 503, since too many large bodies wait to be parsed."
                                + " Raise the heap, or lower maxRequestBytes.");
                throw Refusal.noRoom();
            }
        }

        @Override
        public synchronized void close() {
            mayAsk = false;
            if (held) {
                held = false;
                free.release(units);
            }
        }
    }
}
