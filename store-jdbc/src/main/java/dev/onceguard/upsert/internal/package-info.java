/** The table that a feed is loaded into: its definition, read from the catalog, and the statements and transactions on it. */
@NullMarked
package dev.onceguard.upsert.internal;

import org.jspecify.annotations.NullMarked;
