/** The stored format, and the text of keys. Nothing here may change what it writes. */
@NullMarked
package dev.onceguard.internal.format;

import org.jspecify.annotations.NullMarked;
