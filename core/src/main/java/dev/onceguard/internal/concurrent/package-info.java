/** Threads, pauses, and the sharing of round trips among concurrent callers. */
@NullMarked
package dev.onceguard.internal.concurrent;

import org.jspecify.annotations.NullMarked;
