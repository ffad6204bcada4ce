/** Has each broker's listener container wait with a message, or set it aside. */
@NullMarked
package dev.onceguard.spring.internal.messaging.container;

import org.jspecify.annotations.NullMarked;
