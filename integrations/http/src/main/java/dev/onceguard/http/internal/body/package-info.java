/** Holds requests' bodies within a bounded heap, and on disk beyond that. */
@NullMarked
package dev.onceguard.http.internal.body;

import org.jspecify.annotations.NullMarked;
