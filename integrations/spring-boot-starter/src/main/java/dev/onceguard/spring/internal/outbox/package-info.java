/** Connects the outbox to Spring: its transactions, the handlers of effects, and resumable methods. */
@NullMarked
package dev.onceguard.spring.internal.outbox;

import org.jspecify.annotations.NullMarked;
