/** How callers who arrive together find each other. It knows nothing of Redis. */
@NullMarked
package dev.onceguard.redis.internal.concurrent;

import org.jspecify.annotations.NullMarked;
