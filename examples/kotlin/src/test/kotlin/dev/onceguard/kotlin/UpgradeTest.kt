package dev.onceguard.kotlin

import dev.onceguard.cache.CaffeineIdempotencyStore
import dev.onceguard.spring.Idempotent
import dev.onceguard.store.IdempotencyStore
import java.util.function.Supplier
import org.assertj.core.api.Assertions.assertThat
import org.junit.jupiter.api.Test
import org.springframework.stereotype.Service

/** A retry that reaches the application's next release. */
class UpgradeTest {

    class Before {
        data class Receipt(val payment: Payment)

        @Service
        class Payments {
            @Idempotent(key = "#id", scope = "'all'")
            suspend fun pay(id: OrderId) = Receipt(Payment.Declined)
        }
    }

    class After {
        data class Receipt(val payment: Payment, val currency: String = "EUR")

        @Service
        class Payments {
            @Idempotent(key = "#id", scope = "'all'")
            suspend fun pay(id: OrderId, tip: Cents? = null) = Receipt(Payment.Pending, "USD")
        }
    }

    @Test
    fun `a new parameter keeps the function's records, and a new property gets its default`() {
        val store = CaffeineIdempotencyStore.create()
        fun release(bean: Class<*>) = application(bean).withBean(IdempotencyStore::class.java, Supplier { store })

        release(Before.Payments::class.java).run { context ->
            test { context.getBean(Before.Payments::class.java).pay(OrderId("o-1")) }
        }
        release(After.Payments::class.java).run { context ->
            test {
                assertThat(context.getBean(After.Payments::class.java).pay(OrderId("o-1")))
                    .isEqualTo(After.Receipt(Payment.Declined, "EUR"))
            }
        }
    }
}
