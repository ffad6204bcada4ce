package dev.onceguard.kotlin

import com.fasterxml.jackson.module.kotlin.jacksonObjectMapper
import com.fasterxml.jackson.module.kotlin.jacksonTypeRef
import dev.onceguard.IdempotencyGuard
import dev.onceguard.IdempotencyKey
import dev.onceguard.IdempotencyScope
import dev.onceguard.OperationInProgressException
import dev.onceguard.PayloadFingerprint
import dev.onceguard.Reservation
import dev.onceguard.ResultCodec
import dev.onceguard.cache.CaffeineIdempotencyStore
import dev.onceguard.json.Jackson2Codec
import java.io.IOException
import kotlin.reflect.typeOf
import kotlinx.coroutines.CompletableDeferred
import kotlinx.coroutines.NonCancellable
import kotlinx.coroutines.awaitCancellation
import kotlinx.coroutines.delay
import kotlinx.coroutines.launch
import kotlinx.coroutines.withContext
import org.assertj.core.api.Assertions.assertThat
import org.junit.jupiter.api.Test
import org.junit.jupiter.api.assertThrows

class PlainKotlinTest {
    private val guard = IdempotencyGuard.of(CaffeineIdempotencyStore.create())
    private val scope = IdempotencyScope.of("ann", "charge")
    private val key = IdempotencyKey.of("k-1")
    private val fingerprint = PayloadFingerprint.of("450")
    private val started = CompletableDeferred<Unit>()
    private val release = CompletableDeferred<Unit>()

    private suspend fun charge(operation: suspend (Reservation) -> String) =
        guard.runSuspending(scope, key, fingerprint, ResultCodec.string(), operation)

    private class Provider {
        var charges = 0

        suspend fun charge(key: String, cents: Int): String {
            delay(1)
            return "$cents for $key, charge ${++charges}"
        }
    }

    @Test
    fun `an operation that succeeds replays`() = test {
        val provider = Provider()
        val runs = List(2) {
            val run = guard.runSuspending(scope, key, fingerprint, ResultCodec.string()) { reservation ->
                provider.charge(reservation.downstreamKey("charge"), 450)
            }
            run
        }

        assertThat(runs.map { it.replayed() }).containsExactly(false, true)
        assertThat(runs[1].value()).isEqualTo(runs[0].value())
        assertThat(provider.charges).isOne()
    }

    @Test
    fun `an operation that fails after it has suspended runs again`() = test {
        assertThrows<IOException> {
            charge {
                delay(1)
                throw IOException()
            }
        }

        assertThat(charge { "second" }.value()).isEqualTo("second")
    }

    @Test
    fun `a cancelled operation holds its key until it has stopped, and no longer`() = test {
        val stopping = CompletableDeferred<Unit>()
        val call = launch {
            charge {
                try {
                    started.complete(Unit)
                    awaitCancellation()
                } finally {
                    stopping.complete(Unit)
                    withContext(NonCancellable) { release.await() }
                }
            }
        }
        started.await()
        call.cancel()
        stopping.await()

        val meanwhile = runCatching { charge { "meanwhile" } }
        release.complete(Unit)
        call.join()

        assertThat(meanwhile.exceptionOrNull()).isInstanceOf(OperationInProgressException::class.java)
        assertThat(charge { "second" }.value()).isEqualTo("second")
    }

    @Test
    fun `an operation that returns although it was cancelled replays`() = test {
        val call = launch {
            charge {
                withContext(NonCancellable) {
                    started.complete(Unit)
                    release.await()
                    "first"
                }
            }
        }
        started.await()
        call.cancel()
        release.complete(Unit)
        call.join()

        assertThat(charge { "second" }.value()).isEqualTo("first")
    }

    /** A type of unknown nullness would be printed with an exclamation mark. */
    @Test
    fun `Kotlin knows what may be null`() = test {
        val codec = Jackson2Codec.of(jacksonObjectMapper(), jacksonTypeRef<String?>())
        val nothing = guard.runSuspending(scope, IdempotencyKey.of("k-2"), fingerprint, codec) { null }

        assertThat(staticTypeOf(charge { "some" }.value())).isEqualTo("kotlin.String")
        assertThat(staticTypeOf(nothing.value())).isEqualTo("kotlin.String?")
        assertThat(staticTypeOf(key.value())).isEqualTo("kotlin.String")
        assertThat(nothing.value() == null).isTrue()
    }

    private inline fun <reified T> staticTypeOf(@Suppress("UNUSED_PARAMETER") value: T) = typeOf<T>().toString()
}
