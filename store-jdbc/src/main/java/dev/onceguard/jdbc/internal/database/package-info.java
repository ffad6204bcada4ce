/** What it takes to support a database. Each package below this one supports one. */
@NullMarked
package dev.onceguard.jdbc.internal.database;

import org.jspecify.annotations.NullMarked;
