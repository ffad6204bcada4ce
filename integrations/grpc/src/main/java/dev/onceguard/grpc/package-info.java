/** Translates gRPC's unary calls to the guard, and its outcomes to responses and statuses. */
@NullMarked
package dev.onceguard.grpc;

import org.jspecify.annotations.NullMarked;
