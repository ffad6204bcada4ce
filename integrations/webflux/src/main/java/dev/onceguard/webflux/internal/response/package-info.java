/** Holds a response back until it is stored, and sends replays and problems. */
@NullMarked
package dev.onceguard.webflux.internal.response;

import org.jspecify.annotations.NullMarked;
