/** The port to a Redis client: what an adapter implements, starting at {@link dev.onceguard.redis.internal.client.Client}, and its deadlines. */
@NullMarked
package dev.onceguard.redis.internal.client;

import org.jspecify.annotations.NullMarked;
