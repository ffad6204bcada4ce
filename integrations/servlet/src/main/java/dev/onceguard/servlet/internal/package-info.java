/** Where servlet containers differ. */
@NullMarked
package dev.onceguard.servlet.internal;

import org.jspecify.annotations.NullMarked;
