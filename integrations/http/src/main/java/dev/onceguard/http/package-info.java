/** The rules of the {@code Idempotency-Key} header, with no framework. An entry point starts at {@code HttpRules}. */
@NullMarked
package dev.onceguard.http;

import org.jspecify.annotations.NullMarked;
