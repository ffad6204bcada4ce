package dev.onceguard.testkit.internal.node;

import java.lang.management.ManagementFactory;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Halts a node before and after each call, until the check gives an order. Every handle of the node shares it, so the node makes
 * one call at a time, from whichever of its threads.
 */
public final class Gate {

    public interface Work {
        @Nullable
        Object run() throws Throwable;
    }

    public enum Order {
        GO_ON,
        TIME_OUT,
        DIE
    }

    /**
     * Where the node is halted.
     *
     * @param number counts the node's points from 0, and is -1 for a read
     * @param deed null before the call
     */
    public record Halt(Point point, int number, @Nullable Deed deed) {}

    /** It unwinds a dead node's threads, which frees what the JVM would lose with the process. */
    static final class Crash extends Error {
        private static final long serialVersionUID = 1L;

        Crash() {
            super("CrashCheck has crashed this node", null, false, false);
        }
    }

    /** A thread that catches even so many is in a loop that nothing but the end of its process would end. */
    private static final int MOST_CRASHES = 1_000;

    /** A store's own SQL is part of the store's call, and the check's own calls are none of a node's. */
    private static final ThreadLocal<Boolean> INSIDE = ThreadLocal.withInitial(() -> false);

    private final Runnable onChange;
    private final Consumer<String> onMisuse;
    private final ReentrantLock oneCall = new ReentrantLock();
    private final Semaphore orders = new Semaphore(0);
    private final AtomicInteger crashes = new AtomicInteger();
    private int points;
    private volatile Order order = Order.GO_ON;
    private volatile @Nullable Halt halt;
    private volatile @Nullable Thread inCall;
    private volatile long cpuBeforeCall;
    private volatile boolean dead;
    private volatile boolean closed;

    Gate(Runnable onChange, Consumer<String> onMisuse) {
        this.onChange = onChange;
        this.onMisuse = onMisuse;
    }

    /** The store's helper threads borrow connections for a call that is under way. */
    public static boolean isInside() {
        return INSIDE.get() || Thread.currentThread().getName().startsWith("onceguard-");
    }

    /** Runs work whose calls pass every gate unseen. */
    public static @Nullable Object inside(Work work) throws Throwable {
        boolean outer = INSIDE.get();
        INSIDE.set(true);
        try {
            return work.run();
        } finally {
            INSIDE.set(outer);
        }
    }

    public @Nullable Object pass(Point point, Passage passage) throws Throwable {
        if (isInside()) {
            return passage.run();
        }
        requireAlive();
        if (point.site().bookkeeping()) {
            return inside(passage);
        }
        oneCall.lock();
        try {
            return passAlone(point, passage);
        } finally {
            oneCall.unlock();
        }
    }

    private @Nullable Object passAlone(Point point, Passage passage) throws Throwable {
        int number = point.kind() == Point.Kind.READ ? -1 : points++;
        if (haltAt(new Halt(point, number, null)) == Order.TIME_OUT) {
            return passage.timeOut();
        }
        Object result = null;
        Throwable failure = null;
        cpuBeforeCall = ManagementFactory.getThreadMXBean().getCurrentThreadCpuTime();
        inCall = Thread.currentThread();
        try {
            result = inside(passage);
        } catch (Throwable e) {
            failure = e;
        } finally {
            inCall = null;
        }
        if (haltAt(new Halt(point, number, passage.deed(result, failure != null))) == Order.TIME_OUT) {
            return passage.timeOut();
        }
        if (failure != null) {
            throw failure;
        }
        return result;
    }

    private Order haltAt(Halt where) {
        requireAlive();
        halt = where;
        onChange.run();
        orders.acquireUninterruptibly();
        requireAlive();
        return order;
    }

    public void requireAlive() {
        if (isInside()) {
            return;
        }
        if (dead) {
            while (crashes.incrementAndGet() > MOST_CRASHES) {
                onChange.run();
                Thread.interrupted();
                LockSupport.park();
            }
            throw new Crash();
        }
        if (closed) {
            throw misuse("A handle was used" + Site.ofCaller() + " after its node had answered, when a crash would lose"
                    + " that work. Let the call wait for it. Take each handle from the node that the call is given,"
                    + " and keep none.");
        }
    }

    /** Ends the check, even if the handler swallows the exception. */
    public IllegalStateException misuse(String message) {
        onMisuse.accept(message);
        return new IllegalStateException(message);
    }

    /** Null while the node is on its way. */
    public @Nullable Halt halt() {
        return halt;
    }

    public void give(Order next) {
        order = next;
        dead |= next == Order.DIE;
        halt = null;
        orders.release();
    }

    public boolean isGone() {
        return dead || closed;
    }

    boolean hasGivenUpOnItsThread() {
        return crashes.get() > MOST_CRASHES;
    }

    /** The thread that is in a store, a database or a service. */
    @Nullable
    Thread inCall() {
        return inCall;
    }

    long cpuBeforeCall() {
        return cpuBeforeCall;
    }

    /** A thread that is halted here has outlived the answer. */
    void close() {
        closed = true;
        halt = null;
        orders.release();
    }
}
