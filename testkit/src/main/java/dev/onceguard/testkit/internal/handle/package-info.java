/** What a node has in place of a store, a connection or a service. Each sends its calls through the node's gate. No part of the API. */
@NullMarked
package dev.onceguard.testkit.internal.handle;

import org.jspecify.annotations.NullMarked;
