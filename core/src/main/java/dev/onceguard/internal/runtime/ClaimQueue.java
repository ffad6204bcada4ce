package dev.onceguard.internal.runtime;

import java.time.Duration;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;

/** The calls that have left an event loop, and wait for a thread to claim on. */
public final class ClaimQueue {

    public static final int MOST_CALLS = 100_000;

    /** Its client has probably given up by then, and the next one can still be served. */
    public static final Duration LONGEST_WAIT = Duration.ofSeconds(15);

    private final Scheduler scheduler;
    private final AtomicInteger waiting = new AtomicInteger();

    ClaimQueue(Scheduler scheduler) {
        this.scheduler = scheduler;
    }

    /** Runs one of the two. {@code refusal} gets the reason. */
    public void add(Runnable claim, Consumer<String> refusal) {
        if (waiting.incrementAndGet() > MOST_CALLS) {
            waiting.decrementAndGet();
            refusal.accept(MOST_CALLS + " calls are waiting for the store");
            return;
        }
        long addedAt = scheduler.now();
        scheduler.resume(() -> {
            waiting.decrementAndGet();
            if (scheduler.now() - addedAt > LONGEST_WAIT.toNanos()) {
                refusal.accept("It waited over " + LONGEST_WAIT.toSeconds() + " s behind other calls to the store");
            } else {
                claim.run();
            }
        });
    }
}
