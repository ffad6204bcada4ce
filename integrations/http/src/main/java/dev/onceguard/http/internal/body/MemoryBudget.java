package dev.onceguard.http.internal.body;

import java.util.concurrent.atomic.AtomicLong;

/** Counts the heap that bodies take for as long as their requests last. Nobody waits for it: a body that finds none spills. */
public final class MemoryBudget {

    /** One for all entry points, since they share the heap. */
    public static final MemoryBudget SHARED =
            new MemoryBudget(Runtime.getRuntime().maxMemory() / 16);

    private final AtomicLong free;

    public MemoryBudget(long bytes) {
        this.free = new AtomicLong(bytes);
    }

    boolean tryTake(long bytes) {
        return free.getAndUpdate(left -> left >= bytes ? left - bytes : left) >= bytes;
    }

    void giveBack(long bytes) {
        free.addAndGet(bytes);
    }

    public long free() {
        return free.get();
    }
}
