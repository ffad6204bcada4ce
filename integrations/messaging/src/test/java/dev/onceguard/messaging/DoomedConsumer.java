package dev.onceguard.messaging;

import dev.onceguard.message.Disposition;
import dev.onceguard.message.MessageDeduplicator;
import jakarta.jms.Session;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;

/** A consumer in a child JVM, which stops between a commit and its acknowledgement and waits to be killed. */
final class DoomedConsumer {

    private static final int LAST_BILL = 1_500;

    private DoomedConsumer() {}

    public static void main(String[] args) throws Exception {
        int port = Integer.parseInt(args[1]);
        TestQueue<?> queue = args[0].equals("jms")
                ? new ArtemisQueue(port, args[2], Session.CLIENT_ACKNOWLEDGE)
                : new RabbitQueue(port, args[2], Map.of());
        consume(queue, new Billing(args[3]));
        System.out.println("ready");
        Thread.sleep(Long.MAX_VALUE);
    }

    static <M> MessageProcessor<M> joined(TestQueue<M> queue, Billing billing, String consumer) {
        MessageDeduplicator<M> dedup =
                queue.deduplicator(billing.guard, "billing").build();
        return message ->
                billing.jdbi.inTransaction(handle -> dedup.using(billing.store.joining(handle.getConnection()))
                        .handle(message, (fresh, reservation) -> Billing.bill(handle, queue.id(fresh), consumer)));
    }

    private static <M> void consume(TestQueue<M> queue, Billing billing) throws Exception {
        MessageProcessor<M> joined = joined(queue, billing, "child");
        AtomicInteger bills = new AtomicInteger();
        queue.consume(
                message -> {
                    Disposition disposition = joined.process(message);
                    if (disposition == Disposition.HANDLED && bills.incrementAndGet() == LAST_BILL) {
                        System.out.println("committed " + queue.id(message));
                        Thread.sleep(Long.MAX_VALUE);
                    }
                    return disposition;
                },
                (message, reason) -> System.out.println("rejected"),
                Duration.ofMinutes(1));
    }
}
