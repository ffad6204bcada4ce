/** Reads values by their fields or with the application's mapper, and fingerprints arguments. */
@NullMarked
package dev.onceguard.spring.internal.json;

import org.jspecify.annotations.NullMarked;
