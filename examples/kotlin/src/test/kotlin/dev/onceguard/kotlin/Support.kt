package dev.onceguard.kotlin

import dev.onceguard.spring.OnceguardAutoConfiguration
import java.util.UUID
import kotlinx.coroutines.CoroutineScope
import kotlinx.coroutines.runBlocking
import kotlinx.coroutines.withTimeout
import org.springframework.boot.autoconfigure.AutoConfigurations
import org.springframework.boot.test.context.runner.ApplicationContextRunner

fun test(body: suspend CoroutineScope.() -> Unit): Unit = runBlocking { withTimeout(15_000, body) }

fun newKey() = UUID.randomUUID().toString()

/** An application with these beans and its records in memory. */
fun application(vararg beans: Class<*>): ApplicationContextRunner = ApplicationContextRunner()
    .withConfiguration(AutoConfigurations.of(OnceguardAutoConfiguration::class.java))
    .withPropertyValues("onceguard.store=memory")
    .withUserConfiguration(*beans)
