package dev.onceguard.messaging;

import dev.onceguard.IdempotencyGuard;
import dev.onceguard.message.MessageDeduplicator;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.Callable;

/** One queue on a real broker, as its producers and consumers see it. */
interface TestQueue<M> {

    Duration FAILURE_PAUSE = Duration.ofMillis(200);

    /** Sends a message for each id. An empty id is left out of its message. */
    void send(List<String> ids, String body) throws Exception;

    AutoCloseable consume(MessageProcessor<M> processor, RejectionHandler<M> rejections, Duration patience)
            throws Exception;

    /** Returns once no message is waiting or unacknowledged. */
    void awaitEmpty() throws Exception;

    /** Identifies messages by the id that they were sent with. */
    MessageDeduplicator.Builder<M> deduplicator(IdempotencyGuard guard, String consumer);

    String id(M message);

    byte[] body(M message);

    boolean redelivered(M message) throws Exception;

    /** What {@link DoomedConsumer} needs to find this queue and a database. */
    String[] arguments(String databaseUrl);

    void close() throws Exception;

    static void await(String what, Callable<Boolean> condition) throws Exception {
        long start = System.nanoTime();
        while (!condition.call()) {
            if (System.nanoTime() - start > Duration.ofMinutes(2).toNanos()) {
                throw new AssertionError("Waited in vain for " + what);
            }
            Thread.sleep(25);
        }
    }
}
