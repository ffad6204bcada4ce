/** Stores what a method returns, in a form that brings back the first answer. */
@NullMarked
package dev.onceguard.spring.internal.result;

import org.jspecify.annotations.NullMarked;
