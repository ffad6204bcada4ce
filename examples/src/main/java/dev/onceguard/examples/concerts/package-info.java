/** Loads concerts from two feeds so that each show is one row. */
@NullMarked
package dev.onceguard.examples.concerts;

import org.jspecify.annotations.NullMarked;
