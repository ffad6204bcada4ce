package dev.onceguard.kotlin

import dev.onceguard.spring.Idempotent
import dev.onceguard.spring.RecoveryPoint
import kotlinx.coroutines.CompletableDeferred
import kotlinx.coroutines.Deferred
import kotlinx.coroutines.flow.flowOf
import org.assertj.core.api.Assertions.assertThat
import org.junit.jupiter.params.ParameterizedTest
import org.junit.jupiter.params.provider.CsvSource
import org.springframework.stereotype.Service
import org.springframework.web.bind.annotation.PostMapping
import org.springframework.web.bind.annotation.RestController

/** What could not be guarded stops the application, with its remedy. */
class KotlinMistakesTest {

    @Service
    class Flows {
        @Idempotent(key = "#id", scope = "'a'")
        fun run(id: String) = flowOf(id)
    }

    @Service
    class SuspendsAndFlows {
        @Idempotent(key = "#id", scope = "'a'")
        suspend fun run(id: String) = flowOf(id)
    }

    @RestController
    class FlowingController {
        @PostMapping
        @Idempotent
        suspend fun run() = flowOf("")
    }

    @Service
    class FlowingStep {
        @RecoveryPoint
        suspend fun run() = flowOf("")
    }

    @Service
    class Defers {
        @Idempotent(key = "#id", scope = "'a'")
        suspend fun run(id: String): Deferred<String> = CompletableDeferred(id)
    }

    @Service
    class Catches {
        @Idempotent(key = "#id", scope = "'a'")
        fun run(id: String) = runCatching { id }
    }

    @Service
    class SuspendsWithValueClass {
        @Idempotent(key = "#id", scope = "'a'")
        suspend fun run(id: String) = OrderId(id)
    }

    @Service
    class OpensValueClass {
        @Idempotent(key = "#id.value", scope = "'a'")
        fun run(id: OrderId) = id.value
    }

    @Service
    class TakesLambda {
        @Idempotent(key = "#id", scope = "'a'")
        suspend fun run(id: String, then: () -> String) = then()
    }

    @Service
    class Resumes {
        @Idempotent(key = "#id", scope = "'a'", resumable = true)
        suspend fun run(id: String) = id
    }

    @Service
    class HasHashedName {
        @Idempotent(key = "#id", scope = "'a'")
        fun run(id: OrderId) = id.value
    }

    class NotOpen {
        @Idempotent(key = "#id", scope = "'a'")
        fun run(id: String) = id
    }

    @ParameterizedTest
    @CsvSource(
        "Flows, cannot store a Flow",
        "SuspendsAndFlows, cannot store a Flow",
        "FlowingController, cannot store a Flow",
        "FlowingStep, cannot store a Flow",
        "Defers, cannot store a Deferred",
        "Catches, failure for a success",
        "SuspendsWithValueClass, value class OrderId",
        "OpensValueClass, arrives as its content",
        "TakesLambda, cannot compare a kotlin.jvm.functions.Function0",
        "Resumes, cannot be resumed",
        "HasHashedName, keep them with name = \"HasHashedName.run-",
        "NotOpen, is not open",
    )
    fun `fails at start-up`(bean: String, message: String) {
        application(Class.forName("${javaClass.name}$$bean")).run { context ->
            assertThat(context.startupFailure).hasStackTraceContaining(message)
        }
    }
}
