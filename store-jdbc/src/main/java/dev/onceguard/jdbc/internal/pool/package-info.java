/** What is known of each connection pool, and the way past a full one for a lease's owner. */
@NullMarked
package dev.onceguard.jdbc.internal.pool;

import org.jspecify.annotations.NullMarked;
