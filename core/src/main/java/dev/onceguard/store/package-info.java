/** The port that a store implements, the record that it keeps, and the rule that it follows. */
@NullMarked
package dev.onceguard.store;

import org.jspecify.annotations.NullMarked;
