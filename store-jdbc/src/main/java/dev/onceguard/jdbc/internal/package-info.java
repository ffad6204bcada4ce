/** Plain JDBC as every other package uses it: statements, deadlines and kinds of error. No part of the API. */
@NullMarked
package dev.onceguard.jdbc.internal;

import org.jspecify.annotations.NullMarked;
