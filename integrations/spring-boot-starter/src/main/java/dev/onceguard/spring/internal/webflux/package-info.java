/** Guards the controllers of Spring WebFlux. Nothing here is loaded in any other application. */
@NullMarked
package dev.onceguard.spring.internal.webflux;

import org.jspecify.annotations.NullMarked;
