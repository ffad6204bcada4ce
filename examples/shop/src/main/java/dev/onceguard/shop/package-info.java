/** A Spring Boot shop whose orders and payments each take effect once. */
@NullMarked
package dev.onceguard.shop;

import org.jspecify.annotations.NullMarked;
