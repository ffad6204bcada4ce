/** The SQL, error codes and column types of MySQL and MariaDB. */
@NullMarked
package dev.onceguard.jdbc.internal.database.mysql;

import org.jspecify.annotations.NullMarked;
