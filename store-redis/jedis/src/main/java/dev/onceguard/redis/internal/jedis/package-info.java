/** The client port on Jedis: pools, spare connections, socket timeouts and the map of a cluster's slots. */
@NullMarked
package dev.onceguard.redis.internal.jedis;

import org.jspecify.annotations.NullMarked;
