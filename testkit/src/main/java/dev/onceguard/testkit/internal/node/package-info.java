/** A simulated process: its thread, its clock, and the gate at which each of its calls waits for its turn. No part of the API. */
@NullMarked
package dev.onceguard.testkit.internal.node;

import org.jspecify.annotations.NullMarked;
