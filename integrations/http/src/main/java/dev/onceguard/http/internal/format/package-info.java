/** Reads content types and forms, and names the marks in a stored response. */
@NullMarked
package dev.onceguard.http.internal.format;

import org.jspecify.annotations.NullMarked;
