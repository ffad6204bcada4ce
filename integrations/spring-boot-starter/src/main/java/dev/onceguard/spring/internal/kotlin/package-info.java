/** Runs Kotlin's suspend functions under the advice that guards a {@code Mono}. Only {@code Functions} and {@code SuspendSupport} load without Kotlin. */
@NullMarked
package dev.onceguard.spring.internal.kotlin;

import org.jspecify.annotations.NullMarked;
