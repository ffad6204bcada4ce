/** What the other internal packages share. */
@NullMarked
package dev.onceguard.spring.internal;

import org.jspecify.annotations.NullMarked;
