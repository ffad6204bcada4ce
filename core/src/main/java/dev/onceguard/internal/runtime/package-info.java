/**
 * Keeps one promise: while a process lives and can reach its store, no operation of its own is run again elsewhere, and every
 * finished one gets recorded. It has the clock, the threads, the renewals, the pending results and the shutdown. No part of
 * the API.
 */
@NullMarked
package dev.onceguard.internal.runtime;

import org.jspecify.annotations.NullMarked;
