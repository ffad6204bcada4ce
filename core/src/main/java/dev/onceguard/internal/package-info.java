/** What every module of ours needs, and no user does. */
@NullMarked
package dev.onceguard.internal;

import org.jspecify.annotations.NullMarked;
