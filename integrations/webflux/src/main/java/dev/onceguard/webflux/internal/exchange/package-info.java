/** Follows a request from its claim to its record, whether or not its client stays. */
@NullMarked
package dev.onceguard.webflux.internal.exchange;

import org.jspecify.annotations.NullMarked;
