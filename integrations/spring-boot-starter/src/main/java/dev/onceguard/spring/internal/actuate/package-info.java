/** Meters, observations and health, and the endpoint with which an operator finds and closes records. */
@NullMarked
package dev.onceguard.spring.internal.actuate;

import org.jspecify.annotations.NullMarked;
