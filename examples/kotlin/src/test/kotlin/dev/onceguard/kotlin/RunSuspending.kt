package dev.onceguard.kotlin

import dev.onceguard.IdempotencyGuard
import dev.onceguard.IdempotencyKey
import dev.onceguard.IdempotencyScope
import dev.onceguard.PayloadFingerprint
import dev.onceguard.Reservation
import dev.onceguard.ResultCodec
import dev.onceguard.Run
import java.util.concurrent.CompletableFuture
import kotlinx.coroutines.Dispatchers
import kotlinx.coroutines.future.await
import kotlinx.coroutines.future.future
import kotlinx.coroutines.withContext

suspend fun <T> IdempotencyGuard.runSuspending(
    scope: IdempotencyScope,
    key: IdempotencyKey,
    fingerprint: PayloadFingerprint,
    codec: ResultCodec<T>,
    operation: suspend (Reservation) -> T,
): Run<T> = withContext(Dispatchers.IO) { // The store's calls block.
    runAsync(scope, key, fingerprint, codec) { reservation ->
        // A cancelled coroutine drops its result, so take it before that.
        val result = CompletableFuture<T>()
        future { result.complete(operation(reservation)) }.exceptionally(result::completeExceptionally)
        result
    }.await()
}
