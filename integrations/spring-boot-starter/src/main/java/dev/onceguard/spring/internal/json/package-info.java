/** Fingerprints arguments and stores results, with the application's mapper. */
@NullMarked
package dev.onceguard.spring.internal.json;

import org.jspecify.annotations.NullMarked;
