/** Finds the annotated methods, checks them, and runs their calls through the guard. */
@NullMarked
package dev.onceguard.spring.internal.aop;

import org.jspecify.annotations.NullMarked;
