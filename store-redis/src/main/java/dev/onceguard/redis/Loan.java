package dev.onceguard.redis;

import java.time.Duration;
import redis.clients.jedis.CommandArguments;

/** What the lender of a {@link Link}'s connection has to be told. */
interface Loan {

    /** For a client that shows neither its pool nor its connections, and so keeps its own timeouts. */
    Loan UNTIMED = new Loan() {};

    default void beforeWriting(CommandArguments command) {}

    default void beforeReading() {}

    /** Says that the server may rightly stay silent for this long. */
    default void allowSilence(Duration span) {}

    default void end() {}
}
