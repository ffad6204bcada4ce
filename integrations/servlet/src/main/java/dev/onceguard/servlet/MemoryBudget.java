package dev.onceguard.servlet;

import java.util.concurrent.atomic.AtomicLong;

/** Counts the heap that bodies take for as long as their requests last. Nobody waits for it: a body that finds none spills. */
final class MemoryBudget {

    /** One for all filters, since they share the heap. */
    static final MemoryBudget SHARED = new MemoryBudget(Runtime.getRuntime().maxMemory() / 16);

    private final AtomicLong free;

    MemoryBudget(long bytes) {
        this.free = new AtomicLong(bytes);
    }

    boolean tryTake(long bytes) {
        return free.getAndUpdate(left -> left >= bytes ? left - bytes : left) >= bytes;
    }

    void giveBack(long bytes) {
        free.addAndGet(bytes);
    }

    long free() {
        return free.get();
    }
}
