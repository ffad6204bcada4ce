/** SQLite's SQL and error codes, and the way around its one lock for all writers. */
@NullMarked
package dev.onceguard.jdbc.internal.database.sqlite;

import org.jspecify.annotations.NullMarked;
