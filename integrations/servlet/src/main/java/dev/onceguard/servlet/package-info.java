/** Runs an HTTP request once per {@code Idempotency-Key}, in any Jakarta Servlet 6 container. */
@NullMarked
package dev.onceguard.servlet;

import org.jspecify.annotations.NullMarked;
