/** Translates between Jakarta REST and the rules of the {@code Idempotency-Key} header. */
@NullMarked
package dev.onceguard.jaxrs;

import org.jspecify.annotations.NullMarked;
