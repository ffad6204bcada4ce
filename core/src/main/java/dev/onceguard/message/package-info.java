/** Handles each message once, however often a broker delivers it. */
@NullMarked
package dev.onceguard.message;

import org.jspecify.annotations.NullMarked;
