/** Lets a guard follow Spring's transactions. No part of the API. */
@NullMarked
package dev.onceguard.spring.internal.transaction;

import org.jspecify.annotations.NullMarked;
