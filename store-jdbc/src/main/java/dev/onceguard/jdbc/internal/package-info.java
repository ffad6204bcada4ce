/** What the store and the upserts share. It is not exported, and is no part of the API. */
@NullMarked
package dev.onceguard.jdbc.internal;

import org.jspecify.annotations.NullMarked;
