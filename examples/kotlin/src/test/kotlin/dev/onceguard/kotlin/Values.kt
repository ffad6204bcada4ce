package dev.onceguard.kotlin

import com.fasterxml.jackson.annotation.JsonIgnore
import java.math.BigDecimal
import java.time.Instant
import java.util.UUID
import kotlin.properties.Delegates

@JvmInline value class OrderId(val value: String)

@JvmInline value class Cents(val value: Long)

enum class Speed { SLOW, FAST }

data class Line(val sku: String, val count: Int = 1, val price: BigDecimal? = null)

data class Order(
    val id: OrderId,
    val customer: String = "ann",
    val lines: List<Line> = emptyList(),
    val tags: Set<String> = emptySet(),
    val extras: Map<OrderId, Cents?> = emptyMap(),
    val isGift: Boolean = false,
    val note: String? = "none",
    val tip: Cents? = null,
    val speed: Speed = Speed.SLOW,
    val at: Instant = Instant.EPOCH,
) {
    val reference: OrderId get() = OrderId("$customer-${id.value}")
}

data class Page<T>(val items: List<T>, val best: T?)

data class Quote(val net: Cents, val rates: List<Int>) {
    val gross by lazy { net.value * 2 }
    val firstRate by lazy { rates.first() }
    val number: UUID by lazy { UUID.randomUUID() }

    @get:JsonIgnore
    val format by lazy { { cents: Long -> "$cents of ${net.value}" } }
}

class Draft(val fields: Map<String, String>) {
    val title by fields
    var state by Delegates.observable("new") { _, _, _ -> }
    var owner: String by Delegates.notNull()
}

class Upload(@Transient val isPublic: Boolean)

data class Block(private val hash: Int)

sealed interface Payment {
    data class Paid(val amount: Cents, val quote: Quote? = null) : Payment

    data class Refunded(val amount: Cents) : Payment

    object Declined : Payment

    data object Pending : Payment

    companion object Unknown : Payment
}

sealed class Verdict(val reason: String) {
    object Allowed : Verdict("allowed")

    class Denied(reason: String) : Verdict(reason)
}

object Done
