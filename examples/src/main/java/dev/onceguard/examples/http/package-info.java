/** A payments API on loopback, behind the servlet filter. */
@NullMarked
package dev.onceguard.examples.http;

import org.jspecify.annotations.NullMarked;
