/** The protocol of a call: its claim, the attempt that holds the key, its steps and its end. It sees only ids, bytes and durations. */
@NullMarked
package dev.onceguard.internal.attempt;

import org.jspecify.annotations.NullMarked;
