/** The store on MongoDB, through its synchronous driver. */
@NullMarked
package dev.onceguard.mongodb;

import org.jspecify.annotations.NullMarked;
