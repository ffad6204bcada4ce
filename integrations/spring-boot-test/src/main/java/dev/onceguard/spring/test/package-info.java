/** Runs the crash check on the beans of a Spring Boot test: {@link dev.onceguard.spring.test.EnableCrashCheck}. */
@NullMarked
package dev.onceguard.spring.test;

import org.jspecify.annotations.NullMarked;
