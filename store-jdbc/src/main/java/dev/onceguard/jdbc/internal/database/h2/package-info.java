/** H2's SQL, error codes and column types. */
@NullMarked
package dev.onceguard.jdbc.internal.database.h2;

import org.jspecify.annotations.NullMarked;
