/** Moves work off event loops, and bytes out of pooled buffers. */
@NullMarked
package dev.onceguard.webflux.internal;

import org.jspecify.annotations.NullMarked;
