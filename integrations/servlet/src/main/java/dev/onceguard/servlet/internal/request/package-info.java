/** Takes a request's body from the container, identifies the request, and gives the body out again. */
@NullMarked
package dev.onceguard.servlet.internal.request;

import org.jspecify.annotations.NullMarked;
