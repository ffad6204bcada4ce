/** The advice that has its place beside another's: before a transaction, and on both sides of {@code @Async}. */
@NullMarked
package dev.onceguard.spring.internal.advice;

import org.jspecify.annotations.NullMarked;
