/** Records a response on its way out, and sends replays and problems. */
@NullMarked
package dev.onceguard.servlet.internal.response;

import org.jspecify.annotations.NullMarked;
