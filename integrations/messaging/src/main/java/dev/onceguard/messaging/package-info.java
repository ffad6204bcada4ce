/** Turns what the deduplicator says of a message into the right acknowledgement on Kafka, JMS and RabbitMQ. */
@NullMarked
package dev.onceguard.messaging;

import org.jspecify.annotations.NullMarked;
