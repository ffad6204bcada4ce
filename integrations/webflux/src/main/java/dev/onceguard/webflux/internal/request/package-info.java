/** Reads a request's body, gives it out again, and finds its key, caller and fingerprint. */
@NullMarked
package dev.onceguard.webflux.internal.request;

import org.jspecify.annotations.NullMarked;
