/**
 * Runs a {@code Mono} once, and follows reactive transactions. Nothing here is loaded without Reactor.
 *
 * <p>{@code MonoRun} drives a guarded call and {@code MonoRecovery} a recovery point, each through an {@code Execution}, which
 * outlives a subscriber that cancels. What the blocking side keeps in thread-locals is a {@code Place} in the Reactor context.
 */
@NullMarked
package dev.onceguard.spring.internal.reactive;

import org.jspecify.annotations.NullMarked;
