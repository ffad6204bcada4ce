/** Meters, health and the endpoint. */
@NullMarked
package dev.onceguard.spring.internal.actuate;

import org.jspecify.annotations.NullMarked;
