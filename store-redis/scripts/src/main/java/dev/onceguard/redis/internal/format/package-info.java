/** What Java knows of how records are stored: their keys, and how to spot a completed one. The scripts know the rest. */
@NullMarked
package dev.onceguard.redis.internal.format;

import org.jspecify.annotations.NullMarked;
