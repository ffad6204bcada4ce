/** The store's algorithm on one connection, in the SQL that databases share, and the dialect that it asks for the rest. */
@NullMarked
package dev.onceguard.jdbc.internal.record;

import org.jspecify.annotations.NullMarked;
