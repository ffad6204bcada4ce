/** The Spring Boot starter: a configured guard, and {@link dev.onceguard.spring.Idempotent}. */
@NullMarked
package dev.onceguard.spring;

import org.jspecify.annotations.NullMarked;
