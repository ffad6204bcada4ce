/** The guard, and the values and exceptions that its callers meet. Start at {@link dev.onceguard.IdempotencyGuard}. */
@NullMarked
package dev.onceguard;

import org.jspecify.annotations.NullMarked;
