/** Many requests at once on WebFlux. */
@NullMarked
package dev.onceguard.benchmarks.webflux;

import org.jspecify.annotations.NullMarked;
