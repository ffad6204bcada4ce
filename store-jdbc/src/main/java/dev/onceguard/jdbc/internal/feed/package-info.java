/** What feeds ask of a database's dialect, and how each kind of column holds a value. */
@NullMarked
package dev.onceguard.jdbc.internal.feed;

import org.jspecify.annotations.NullMarked;
