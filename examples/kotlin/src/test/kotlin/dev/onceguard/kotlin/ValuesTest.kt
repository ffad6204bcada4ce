package dev.onceguard.kotlin

import com.fasterxml.jackson.databind.DeserializationFeature
import com.fasterxml.jackson.databind.ObjectMapper
import com.fasterxml.jackson.datatype.jsr310.JavaTimeModule
import com.fasterxml.jackson.module.kotlin.registerKotlinModule
import dev.onceguard.PayloadMismatchException
import dev.onceguard.spring.Idempotent
import dev.onceguard.spring.OnceguardAutoConfiguration
import java.math.BigDecimal
import java.time.Instant
import java.util.concurrent.CompletableFuture
import org.assertj.core.api.Assertions.assertThat
import org.junit.jupiter.api.AfterAll
import org.junit.jupiter.api.DynamicContainer.dynamicContainer
import org.junit.jupiter.api.DynamicTest.dynamicTest
import org.junit.jupiter.api.TestFactory
import org.junit.jupiter.api.TestInstance
import org.junit.jupiter.api.assertThrows
import org.springframework.boot.test.util.TestPropertyValues
import org.springframework.context.annotation.AnnotationConfigApplicationContext
import org.springframework.stereotype.Service
import tools.jackson.databind.json.JsonMapper
import tools.jackson.module.kotlin.jacksonMapperBuilder

/** Kotlin's values as arguments and results, under both Jacksons, with and without their Kotlin modules. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
class ValuesTest {

    @Service
    class Echo {
        var runs = 0

        private fun <T> ran(value: T) = value.also { runs++ }

        @Idempotent(key = "#key", scope = "'all'")
        fun order(key: String, value: Order?) = ran(value)

        @Idempotent(key = "#key", scope = "'all'")
        fun page(key: String, value: Page<Pair<OrderId, Payment>>) = ran(value)

        @Idempotent(key = "#key", scope = "'all'")
        fun quote(key: String, value: Quote) = ran(value)

        @Idempotent(key = "#key", scope = "'all'")
        fun draft(key: String, value: Draft) = ran(value)

        @Idempotent(key = "#key", scope = "'all'")
        fun payment(key: String, value: Payment) = ran(value)

        @Idempotent(key = "#key", scope = "'all'")
        fun verdict(key: String, value: Verdict) = ran(value)

        @Idempotent(key = "#key", scope = "'all'", name = "id")
        fun id(key: String, value: OrderId) = ran(value)

        @Idempotent(key = "#key", scope = "'all'", name = "cents")
        fun cents(key: String, value: Cents?) = ran(value)

        @Idempotent(key = "#key", scope = "'all'")
        fun counts(key: String, value: List<UInt>) = ran(value)

        @Idempotent(key = "#key", scope = "'all'")
        fun done(key: String) = ran(Done)

        @Idempotent(key = "#key", scope = "'all'")
        fun unit(key: String): CompletableFuture<Unit> = CompletableFuture.completedFuture(ran(Unit))

        @Idempotent(key = "#key", scope = "'all'")
        fun take(key: String, value: Any?) = ran(Unit)

        @Idempotent(key = "#id", scope = "#customer", name = "defaults")
        fun defaults(id: OrderId, customer: String = "ann", count: Int = 1) = ran("$customer $count")

        @Idempotent(key = "#order.reference", scope = "#order.isGift + '-' + #order.id")
        fun properties(order: Order) = ran(order.customer)
    }

    private val contexts = mapOf(
        "Jackson 2" to jackson2(),
        "Jackson 2 for Kotlin" to jackson2().registerKotlinModule(),
        "Jackson 3" to JsonMapper.builder().build(),
        "Jackson 3 for Kotlin" to jacksonMapperBuilder().build(),
    ).mapValues { (_, mapper) ->
        AnnotationConfigApplicationContext().apply {
            TestPropertyValues.of("onceguard.store=memory").applyTo(this)
            beanFactory.registerSingleton("mapper", mapper)
            register(Echo::class.java, OnceguardAutoConfiguration::class.java)
            refresh()
        }
    }

    private val order = Order(
        OrderId("o-1"),
        lines = listOf(Line("tea", 2, BigDecimal("4.50")), Line("cup")),
        tags = setOf("z", "a"),
        extras = mapOf(OrderId("o-0") to Cents(5), OrderId("o-2") to null),
        isGift = true,
        note = null,
        tip = Cents(0),
        speed = Speed.FAST,
        at = Instant.parse("2026-01-01T00:00:00.123456789Z"),
    )

    @AfterAll
    fun close() = contexts.values.forEach { it.close() }

    @TestFactory
    fun `a replay equals the first answer`() = underEachMapper(
        replays("a data class") { order(it, order) },
        replays("default values") { order(it, Order(OrderId("o-1"))) },
        replays("null") { order(it, null) },
        replays("a generic class") {
            page(it, Page(listOf(OrderId("a") to Payment.Declined), OrderId("b") to Payment.Paid(Cents(1))))
        },
        replays("lazy properties") {
            quote(it, Quote(Cents(5), listOf(7))).run { listOf(this, gross, firstRate, number, format(1)) }
        },
        replays("a lazy property that has no value") { quote(it, Quote(Cents(5), listOf())) },
        replays("delegated properties") { draft(it, draft("sent", "bob")).run { listOf(title, state, owner) } },
        replays("a delegated property that is not set") { draft(it, Draft(mapOf("title" to "a"))).state },
        replays("a sealed type's class") { payment(it, Payment.Paid(Cents(1), Quote(Cents(2), listOf(3)))) },
        replays("a sealed type's object") { payment(it, Payment.Declined) },
        replays("a data object") { listOf(payment(it, Payment.Pending) === Payment.Pending) },
        replays("a companion") { payment(it, Payment.Unknown) },
        replays("an object that inherits state") { verdict(it, Verdict.Allowed) },
        replays("a class that inherits state") { verdict(it, Verdict.Denied("late")).run { javaClass to reason } },
        replays("an object") { done(it) },
        replays("Unit in a future") { unit(it).join() },
        replays("Unit") { take(it, 1) },
        replays("a value class") { id(it, OrderId("a")) },
        replays("a value class that may be null") { cents(it, Cents(4)) },
        replays("unsigned numbers") { counts(it, listOf(UInt.MAX_VALUE)) },
        replays("default arguments") { defaults(OrderId(it)) },
        replays("properties in expressions") { properties(Order(OrderId(it))) },
    )

    @TestFactory
    fun `arguments match exactly when they are equal`() = underEachMapper(
        differs("an is-property", order, order.copy(isGift = false)),
        differs("a null and its default", order, order.copy(note = "none")),
        differs("a null and a zero", order, order.copy(tip = null)),
        differs("a value class", order, order.copy(id = OrderId("o-2"))),
        differs("a nested class", order, order.copy(lines = order.lines.map { it.copy(count = 3) })),
        differs("a transient is-property", Upload(true), Upload(false)),
        differs("a private property called hash", Block(1), Block(2)),
        differs("two objects", Payment.Declined, Payment.Pending),
        differs("two classes with one content", Payment.Paid(Cents(1)), Payment.Refunded(Cents(1))),
        differs("an observed property", draft("new", "ann"), draft("sent", "ann")),
        differs("a property that is set late", draft("new", "ann"), draft("new", "bob")),
        matches("a copy", order, order.copy(lines = order.lines.toMutableList(), tags = hashSetOf("a", "z"))),
        matches("empty lists", Order(OrderId("a")), Order(OrderId("a"), lines = arrayListOf())),
        matches("lazy properties", Quote(Cents(1), listOf()).apply { number }, Quote(Cents(1), listOf())),
        matches("delegated properties", draft("sent", "ann"), draft("sent", "ann")),
        Case("a default argument") {
            val id = OrderId(newKey())
            defaults(id)
            assertThat(defaults(id, "ann", 1)).isEqualTo("ann 1")
            assertThrows<PayloadMismatchException> { defaults(id, count = 2) }
        },
    )

    private class Case(val name: String, val check: Echo.() -> Unit)

    private fun underEachMapper(vararg cases: Case) = contexts.map { (mapper, context) ->
        val echo = context.getBean(Echo::class.java)
        dynamicContainer(mapper, cases.map { case ->
            dynamicTest(case.name) {
                val before = echo.runs
                runCatching { case.check(echo) }.onFailure { throw AssertionError("$mapper, ${case.name}: $it", it) }
                assertThat(echo.runs - before).describedAs("runs of ${case.name}").isOne()
            }
        })
    }

    private fun replays(name: String, call: Echo.(String) -> Any?) = Case(name) {
        val key = newKey()
        val first = call(key)
        assertThat(call(key)).isEqualTo(first)
    }

    private fun differs(name: String, one: Any, other: Any) = Case(name) {
        val key = newKey()
        take(key, one)
        assertThrows<PayloadMismatchException> { take(key, other) }
    }

    private fun matches(name: String, one: Any, other: Any) = Case(name) {
        val key = newKey()
        take(key, one)
        take(key, other)
    }

    private fun draft(state: String, owner: String) = Draft(mapOf("title" to "tea")).also {
        it.state = state
        it.owner = owner
    }

    /** As Boot sets one up. */
    private fun jackson2() = ObjectMapper()
        .registerModule(JavaTimeModule())
        .disable(DeserializationFeature.FAIL_ON_UNKNOWN_PROPERTIES)
}
