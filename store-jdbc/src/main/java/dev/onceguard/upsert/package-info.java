/** Loads feeds into the application's own tables, so that one natural key is always one row. */
@NullMarked
package dev.onceguard.upsert;

import org.jspecify.annotations.NullMarked;
