/** Keeps apart the records of services that share a store, and of callers that share a name. */
@NullMarked
package dev.onceguard.spring.internal.names;

import org.jspecify.annotations.NullMarked;
