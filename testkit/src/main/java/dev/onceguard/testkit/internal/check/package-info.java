/** Runs the schedules of a crash check, judges them, and tells those that fail. No part of the API. */
@NullMarked
package dev.onceguard.testkit.internal.check;

import org.jspecify.annotations.NullMarked;
