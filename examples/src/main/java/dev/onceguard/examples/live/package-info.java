/** A page on loopback where two workers race on a real database, one statement at a time. */
@NullMarked
package dev.onceguard.examples.live;

import org.jspecify.annotations.NullMarked;
