/** Finds the methods that are recovery points or safe to repeat, checks them, and advises their calls. */
@NullMarked
package dev.onceguard.spring.internal.step;

import org.jspecify.annotations.NullMarked;
