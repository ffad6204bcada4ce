/** Crash tests for handlers, a guard for unit tests, and the tests that every idempotency store has to pass. */
@NullMarked
package dev.onceguard.testkit;

import org.jspecify.annotations.NullMarked;
