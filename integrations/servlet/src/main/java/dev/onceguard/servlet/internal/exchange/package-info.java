/** Follows a request that owns its key through its dispatches and asynchronous work, to its record. */
@NullMarked
package dev.onceguard.servlet.internal.exchange;

import org.jspecify.annotations.NullMarked;
