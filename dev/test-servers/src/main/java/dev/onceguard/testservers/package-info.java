/** Gives tests real servers, real processes and a network that can fail. */
@NullMarked
package dev.onceguard.testservers;

import org.jspecify.annotations.NullMarked;
