/** The annotation's expressions. */
@NullMarked
package dev.onceguard.spring.internal.expression;

import org.jspecify.annotations.NullMarked;
