/** Stores results as JSON, and tells JSON payloads apart by what they say and not by how they are spelled. */
@NullMarked
package dev.onceguard.json;

import org.jspecify.annotations.NullMarked;
