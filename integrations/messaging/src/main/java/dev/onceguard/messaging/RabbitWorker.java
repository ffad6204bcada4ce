package dev.onceguard.messaging;

import static java.util.concurrent.TimeUnit.SECONDS;

import java.util.concurrent.Executor;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.ThreadPoolExecutor;

/**
 * Runs one callback's deliveries in their order, on a thread that exists only while there are any. The client has one
 * thread per processor for all the channels of a connection, so nothing may wait on those: no pause, and no try either,
 * which can wait for a row lock or a connection.
 */
final class RabbitWorker {

    /** The client's own limit for a channel, so a prefetch count up to this never fills the backlog. */
    private static final int ALWAYS_ADMITTED = 1000;

    private static final long MAX_BYTES = 32 << 20;
    private static final int BYTES_BESIDE_BODY = 512;

    /** With a core thread, a delivery could start a new one and overtake those in the queue. */
    private final Executor thread =
            new ThreadPoolExecutor(0, 1, 1, SECONDS, new LinkedBlockingQueue<>(), RabbitWorker::newThread);

    private int deliveries;
    private long bytes;

    /** Waits only if no prefetch count holds the broker back, which would then fill the heap with its queue. */
    void submit(int bodyBytes, Runnable delivery) {
        long weight = (long) bodyBytes + BYTES_BESIDE_BODY;
        admit(weight);
        thread.execute(() -> {
            try {
                delivery.run();
            } finally {
                release(weight);
            }
        });
    }

    private synchronized void admit(long weight) {
        try {
            while (deliveries > ALWAYS_ADMITTED && bytes >= MAX_BYTES) {
                wait();
            }
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
        deliveries++;
        bytes += weight;
    }

    private synchronized void release(long weight) {
        deliveries--;
        bytes -= weight;
        notifyAll();
    }

    /** Inherited thread-locals would be those of whichever delivery happened to start it. */
    private static Thread newThread(Runnable work) {
        Thread thread = new Thread(null, work, "onceguard-rabbit", 0, /* inheritThreadLocals= */ false);
        // Like the client's own threads, it lets a handler finish before the JVM ends.
        thread.setDaemon(false);
        return thread;
    }
}
