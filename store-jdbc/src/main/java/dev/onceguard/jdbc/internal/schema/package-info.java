/** The name of the store's table, and the scripts that bring it to the current format. */
@NullMarked
package dev.onceguard.jdbc.internal.schema;

import org.jspecify.annotations.NullMarked;
