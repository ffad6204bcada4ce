/** Meters for a guard. */
@NullMarked
package dev.onceguard.micrometer;

import org.jspecify.annotations.NullMarked;
