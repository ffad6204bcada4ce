/** Where a connection comes from, which database it leads to, and whose transaction it is in. No part of the API. */
@NullMarked
package dev.onceguard.jdbc.internal.connection;

import org.jspecify.annotations.NullMarked;
