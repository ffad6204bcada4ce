package dev.onceguard.kotlin

import dev.onceguard.spring.CurrentReservation
import dev.onceguard.spring.Idempotent
import java.net.URI
import java.net.http.HttpClient
import java.net.http.HttpRequest
import java.net.http.HttpResponse
import java.time.Duration
import java.util.concurrent.ConcurrentHashMap
import kotlinx.coroutines.CompletableDeferred
import kotlinx.coroutines.NonCancellable
import kotlinx.coroutines.awaitCancellation
import kotlinx.coroutines.delay
import kotlinx.coroutines.withContext
import org.assertj.core.api.Assertions.assertThat
import org.awaitility.Awaitility.await
import org.junit.jupiter.api.AfterAll
import org.junit.jupiter.api.Test
import org.junit.jupiter.api.TestInstance
import org.junit.jupiter.params.ParameterizedTest
import org.junit.jupiter.params.provider.ValueSource
import org.springframework.boot.WebApplicationType
import org.springframework.boot.autoconfigure.EnableAutoConfiguration
import org.springframework.boot.builder.SpringApplicationBuilder
import org.springframework.http.HttpStatus
import org.springframework.web.bind.annotation.PathVariable
import org.springframework.web.bind.annotation.PostMapping
import org.springframework.web.bind.annotation.RequestBody
import org.springframework.web.bind.annotation.ResponseStatus
import org.springframework.web.bind.annotation.RestController

@RestController
@EnableAutoConfiguration
class Orders {
    data class Request(val id: String, val failures: Int = 0)

    data class Answer(val run: Int, val downstream: String)

    val runs = ConcurrentHashMap<String, Int>()
    val release = CompletableDeferred<Unit>()

    @PostMapping("/by-header")
    @Idempotent(scope = "'all'")
    suspend fun byHeader(@RequestBody request: Request) = answer(request)

    @PostMapping("/by-argument")
    @Idempotent(key = "#request.id", scope = "'all'")
    suspend fun byArgument(@RequestBody request: Request) = answer(request)

    @PostMapping("/nothing")
    @ResponseStatus(HttpStatus.ACCEPTED)
    @Idempotent(scope = "'all'")
    suspend fun nothing(@RequestBody request: Request) {
        answer(request)
    }

    @PostMapping("/slow/{returns}")
    @Idempotent(scope = "'all'")
    suspend fun slow(@RequestBody request: Request, @PathVariable returns: Boolean): Answer {
        val answer = answer(request)
        if (answer.run == 1) {
            if (returns) withContext(NonCancellable) { release.await() } else awaitCancellation()
        }
        return answer
    }

    private suspend fun answer(request: Request): Answer {
        delay(1)
        val run = checkNotNull(runs.merge(request.id, 1, Int::plus))
        check(run > request.failures)
        return Answer(run, CurrentReservation.get().orElseThrow().downstreamKey("charge"))
    }
}

/** Suspend functions of a controller, over a socket. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
abstract class ControllersTest(type: WebApplicationType) {
    private val client = HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build()
    private val context = SpringApplicationBuilder(Orders::class.java)
        .web(type)
        .properties(
            "spring.main.banner-mode=off",
            "server.address=127.0.0.1",
            "server.port=0",
            "server.shutdown=immediate",
            "spring.mvc.async.request-timeout=1s",
            "onceguard.store=memory",
        )
        .run()
    protected val orders: Orders = context.getBean(Orders::class.java)

    @AfterAll
    fun close() = context.close()

    @ParameterizedTest
    @ValueSource(strings = ["by-header", "by-argument", "nothing"])
    fun `a function that fails after it has suspended runs again, and then replays`(path: String) {
        val id = newKey()

        val (failed, first, replay) = List(3) { post(path, id, failures = 1) }

        assertThat(failed.statusCode()).isEqualTo(500)
        assertThat(first.statusCode()).isIn(200, 202)
        assertThat(replay.statusCode() to replay.body()).isEqualTo(first.statusCode() to first.body())
        assertThat(replay.headers().firstValue("Idempotent-Replayed")).hasValue("true")
        assertThat(post(path, id, failures = 0).statusCode()).isEqualTo(422)
        assertThat(orders.runs[id]).isEqualTo(2)
    }

    protected fun post(path: String, id: String, failures: Int = 0): HttpResponse<String> = client.send(
        HttpRequest.newBuilder(URI("http://127.0.0.1:${context.environment.getProperty("local.server.port")}/$path"))
            .timeout(Duration.ofSeconds(30))
            .header("Content-Type", "application/json")
            .header("Idempotency-Key", id)
            .POST(HttpRequest.BodyPublishers.ofString("""{"id": "$id", "failures": $failures}"""))
            .build(),
        HttpResponse.BodyHandlers.ofString(),
    )
}

class MvcTest : ControllersTest(WebApplicationType.SERVLET) {

    @Test
    fun `a function that its request's timeout cancels runs again`() {
        val id = newKey()

        assertThat(post("slow/false", id).statusCode()).isEqualTo(503)

        await().until { post("slow/false", id).statusCode() == 200 }
        assertThat(orders.runs[id]).isEqualTo(2)
    }

    @Test
    fun `a function that outlasts its request holds its key, and does not run again`() {
        val id = newKey()

        assertThat(post("slow/true", id).statusCode()).isEqualTo(503)
        assertThat(post("slow/true", id).statusCode()).isEqualTo(409)
        orders.release.complete(Unit)

        await().until { post("slow/true", id).statusCode() == 410 }
        assertThat(orders.runs[id]).isOne()
    }
}

class WebFluxTest : ControllersTest(WebApplicationType.REACTIVE)
