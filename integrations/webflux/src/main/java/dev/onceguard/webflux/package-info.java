/** Runs an HTTP request once per {@code Idempotency-Key}, in Spring WebFlux 6.2 and 7. */
@NullMarked
package dev.onceguard.webflux;

import org.jspecify.annotations.NullMarked;
