/** The entry point for Kafka, JMS and RabbitMQ listeners. */
@NullMarked
package dev.onceguard.spring.internal.messaging;

import org.jspecify.annotations.NullMarked;
