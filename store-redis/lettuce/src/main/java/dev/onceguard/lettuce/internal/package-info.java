/** The client port on Lettuce: connections of the store's own, their pools, and the map of a cluster's slots. */
@NullMarked
package dev.onceguard.lettuce.internal;

import org.jspecify.annotations.NullMarked;
