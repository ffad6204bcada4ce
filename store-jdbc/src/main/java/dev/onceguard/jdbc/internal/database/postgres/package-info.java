/** PostgreSQL's SQL, error codes and column types. */
@NullMarked
package dev.onceguard.jdbc.internal.database.postgres;

import org.jspecify.annotations.NullMarked;
