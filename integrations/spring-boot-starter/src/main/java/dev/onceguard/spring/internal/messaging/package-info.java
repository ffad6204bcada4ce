/**
 * The entry point for Kafka, JMS and RabbitMQ listeners, and what becomes of a message that Onceguard could not let through.
 *
 * <p>From the inside out: {@code ListenerEntryPoint} guards the method, within its transaction. {@code ListenerAdvice}, outside
 * that, tells a {@code Setback} from the listener's own exception. Each kind of {@code Containers} then has the message wait, or
 * sets it aside.
 */
@NullMarked
package dev.onceguard.spring.internal.messaging;

import org.jspecify.annotations.NullMarked;
