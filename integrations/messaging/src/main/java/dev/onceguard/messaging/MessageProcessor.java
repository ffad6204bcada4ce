package dev.onceguard.messaging;

import dev.onceguard.message.Disposition;

/**
 * Passes one message through a deduplicator. It is called again for a message that has to wait.
 *
 * @param <M> the broker's type of message
 */
@FunctionalInterface
public interface MessageProcessor<M> {

    /**
     * Returns the deduplicator's answer. Open and commit a joined transaction in here, since the message may be
     * acknowledged as soon as this returns.
     *
     * @throws Exception to have the message tried again. It is logged without its message, which may quote the payload.
     */
    Disposition process(M message) throws Exception;
}
