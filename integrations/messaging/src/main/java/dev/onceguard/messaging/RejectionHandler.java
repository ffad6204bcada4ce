package dev.onceguard.messaging;

import dev.onceguard.message.Disposition;

/**
 * Sets aside a message that no retry can help, for instance by sending it to a dead-letter queue. It may hear of one
 * message more than once.
 *
 * @param <M> the broker's type of message
 */
@FunctionalInterface
public interface RejectionHandler<M> {

    /**
     * Returns once the message is safe elsewhere, since it then leaves its queue.
     *
     * @param reason {@link Disposition#CONFLICT} or {@link Disposition#INVALID}
     * @throws Exception to have the message delivered again
     */
    void reject(M message, Disposition reason) throws Exception;
}
