/** The demo, and the code that the README and the docs show. */
@NullMarked
package dev.onceguard.examples;

import org.jspecify.annotations.NullMarked;
