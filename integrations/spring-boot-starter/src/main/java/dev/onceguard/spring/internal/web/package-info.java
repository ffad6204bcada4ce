/** The entry point for Spring MVC controllers. */
@NullMarked
package dev.onceguard.spring.internal.web;

import org.jspecify.annotations.NullMarked;
