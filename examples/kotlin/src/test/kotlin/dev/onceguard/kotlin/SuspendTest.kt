package dev.onceguard.kotlin

import com.zaxxer.hikari.HikariDataSource
import dev.onceguard.OperationInProgressException
import dev.onceguard.PayloadMismatchException
import dev.onceguard.ResultUnavailableException
import dev.onceguard.spring.CurrentReservation
import dev.onceguard.spring.Idempotent
import dev.onceguard.spring.OnceguardAutoConfiguration
import dev.onceguard.spring.RecoveryPoint
import dev.onceguard.spring.SafeToRepeat
import io.r2dbc.spi.ConnectionFactories
import java.io.IOException
import java.util.concurrent.CountDownLatch
import java.util.concurrent.TimeUnit
import java.util.concurrent.atomic.AtomicInteger
import javax.sql.DataSource
import kotlinx.coroutines.CompletableDeferred
import kotlinx.coroutines.CoroutineName
import kotlinx.coroutines.CoroutineScope
import kotlinx.coroutines.Dispatchers
import kotlinx.coroutines.NonCancellable
import kotlinx.coroutines.async
import kotlinx.coroutines.awaitAll
import kotlinx.coroutines.awaitCancellation
import kotlinx.coroutines.cancelAndJoin
import kotlinx.coroutines.coroutineScope
import kotlinx.coroutines.currentCoroutineContext
import kotlinx.coroutines.delay
import kotlinx.coroutines.launch
import kotlinx.coroutines.withContext
import kotlinx.coroutines.withTimeout
import org.assertj.core.api.Assertions.assertThat
import org.junit.jupiter.api.AfterAll
import org.junit.jupiter.api.Test
import org.junit.jupiter.api.TestInstance
import org.junit.jupiter.api.assertThrows
import org.springframework.beans.factory.annotation.Autowired
import org.springframework.boot.WebApplicationType
import org.springframework.boot.autoconfigure.ImportAutoConfiguration
import org.springframework.boot.builder.SpringApplicationBuilder
import org.springframework.context.annotation.Bean
import org.springframework.context.annotation.Configuration
import org.springframework.context.annotation.Import
import org.springframework.context.annotation.Primary
import org.springframework.jdbc.core.JdbcTemplate
import org.springframework.jdbc.support.JdbcTransactionManager
import org.springframework.r2dbc.connection.R2dbcTransactionManager
import org.springframework.r2dbc.core.DatabaseClient
import org.springframework.r2dbc.core.await
import org.springframework.stereotype.Service
import org.springframework.transaction.annotation.EnableTransactionManagement
import org.springframework.transaction.annotation.Transactional
import org.springframework.transaction.reactive.TransactionalOperator
import org.springframework.transaction.reactive.executeAndAwait

/** Suspend functions of beans, with their records in H2. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
class SuspendTest {

    class Provider {
        suspend fun charge(key: String, amount: Cents): Payment {
            delay(1)
            return if (key.isEmpty()) Payment.Declined else Payment.Paid(amount, Quote(amount, listOf(key.hashCode())))
        }
    }

    @Service
    class Payments(private val provider: Provider) {
        @Idempotent(key = "#order.id", scope = "#order.customer")
        suspend fun pay(order: Order, amount: Cents): Payment {
            val reservation = CurrentReservation.get().orElseThrow()
            return provider.charge(reservation.downstreamKey("charge"), amount)
        }
    }

    /** Each function runs the body that a test gives it. */
    @Service
    class Guarded {
        @Idempotent(key = "#key", scope = "'all'", fingerprint = "null")
        suspend fun run(key: String, body: suspend () -> String?) = body()

        @Idempotent(key = "#key", scope = "'all'", fingerprint = "null", keyRequired = false)
        suspend fun perhaps(key: String?, body: suspend () -> String?) = body()

        @Idempotent(key = "#key", scope = "'all'", fingerprint = "null")
        suspend fun unit(key: String, body: suspend () -> Unit) = body()

        @Idempotent(key = "#key", scope = "'all'", fingerprint = "null")
        suspend fun cents(key: String, body: suspend () -> Cents) = body()

        @Idempotent(key = "#key", scope = "'all'")
        suspend fun list(key: String, note: String? = "default"): List<Pair<String?, Payment>> =
            listOf(note to Payment.Declined, newKey() to Payment.Pending)

        @Transactional("reactive")
        @Idempotent(key = "#key", scope = "'all'", fingerprint = "null")
        suspend fun inTransaction(key: String, body: suspend () -> String?) = body()
    }

    @Service
    class Inner(private val jdbc: JdbcTemplate) {
        @RecoveryPoint
        suspend fun step(body: suspend () -> String) = body()

        @RecoveryPoint
        suspend fun item(number: Int): String {
            delay(1)
            return "$number ${newKey()}"
        }

        @SafeToRepeat
        suspend fun repeatably(body: suspend () -> Unit) = body()

        @RecoveryPoint
        fun blockingStep() = newKey()

        @Transactional
        fun write(key: String) {
            jdbc.update("insert into entries values (?)", key)
        }

        /** Reached through the proxy, as any function of a transactional bean is. */
        @Transactional("reactive")
        suspend fun proxied(body: suspend () -> String) = body()
    }

    @Service
    class SelfInjected {
        @Autowired
        lateinit var self: SelfInjected

        @Idempotent(key = "#key", scope = "'all'")
        suspend fun run(key: String) = delay(1).let { newKey() + CurrentReservation.get().orElseThrow().attempt() }
    }

    @Configuration
    @EnableTransactionManagement(proxyTargetClass = true)
    @ImportAutoConfiguration(OnceguardAutoConfiguration::class)
    @Import(Provider::class, Payments::class, Guarded::class, Inner::class, SelfInjected::class)
    class Beans {
        private val connections = ConnectionFactories.get("r2dbc:h2:mem://sa@/suspend")

        @Bean
        fun dataSource() = HikariDataSource().apply {
            jdbcUrl = "jdbc:h2:mem:suspend"
            username = "sa"
        }

        @Bean
        fun jdbc(source: DataSource) = JdbcTemplate(source).apply { execute("create table entries (id varchar(99))") }

        @Bean
        @Primary
        fun blocking(source: DataSource) = JdbcTransactionManager(source)

        @Bean
        fun reactive() = R2dbcTransactionManager(connections)

        @Bean
        fun client() = DatabaseClient.create(connections)
    }

    private val context = SpringApplicationBuilder(Beans::class.java)
        .web(WebApplicationType.NONE)
        .properties("spring.main.banner-mode=off", "spring.main.allow-circular-references=true", "onceguard.lease=1s")
        .run()
    private val guarded = context.getBean(Guarded::class.java)
    private val inner = context.getBean(Inner::class.java)

    @AfterAll
    fun close() = context.close()

    @Test
    fun `a function that succeeds replays, for equal arguments`() = test {
        val payments = context.getBean(Payments::class.java)
        val order = Order(OrderId(newKey()))
        val key = newKey()

        val first = payments.pay(order, Cents(450)) as Payment.Paid
        val again = withContext(Dispatchers.Default) { payments.pay(order.copy(), Cents(450)) } as Payment.Paid

        assertThat(again).isEqualTo(first)
        assertThat(again.quote?.number).isEqualTo(first.quote?.number)
        assertThrows<PayloadMismatchException> { payments.pay(order, Cents(451)) }
        assertThat(guarded.list(key)).isEqualTo(guarded.list(key, "default"))
    }

    @Test
    fun `null, Unit and a value class replay`() = test {
        val key = newKey()
        val runs = AtomicInteger()
        suspend fun <T> ran(value: T) = value.also { delay(1).also { runs.incrementAndGet() } }

        repeat(2) {
            val answers = listOf(guarded.run(key) { ran(null) }, guarded.unit(key) { ran(Unit) }, guarded.cents(key) { ran(Cents(4)) })
            assertThat(answers).containsExactly(null, Unit, Cents(4))
        }

        assertThat(runs).hasValue(3)
    }

    @Test
    fun `a null argument is not taken for its default`() = test {
        assertThat(guarded.list(newKey(), null).map { it.first }).startsWith(null)
    }

    @Test
    fun `a function that fails after it has suspended runs again`() = test {
        val key = newKey()

        assertThrows<IOException> { guarded.run(key) { failLater() } }

        assertThat(guarded.run(key) { "second" }).isEqualTo("second")
        assertThat(guarded.run(key) { "third" }).isEqualTo("second")
    }

    @Test
    fun `a function that times out by itself runs again`() = test {
        val key = newKey()

        val timedOut = runCatching { guarded.run(key) { withTimeout(1) { awaitCancellation() } } }

        assertThat(timedOut.exceptionOrNull()).hasMessageContaining("Timed out")
        assertThat(guarded.run(key) { "second" }).isEqualTo("second")
    }

    @Test
    fun `the function has its caller's context, and its reservation on every thread`() = test {
        fun downstream() = CurrentReservation.get().map { it.downstreamKey("a") }.orElse("none")
        val seen = mutableListOf<String?>()

        val name = withContext(CoroutineName("caller")) {
            guarded.run(newKey()) {
                seen += downstream()
                delay(1)
                seen += downstream()
                seen += withContext(Dispatchers.IO) { downstream() }
                assertThat(guarded.run(newKey()) { delay(1).let { downstream() } }).isNotIn("none", downstream())
                assertThat(guarded.perhaps(null) { delay(1).let { downstream() } }).isEqualTo("none")
                seen += downstream()
                currentCoroutineContext()[CoroutineName]?.name
            }
        }

        assertThat(name).isEqualTo("caller")
        assertThat(seen).hasSize(4).containsOnly(seen[0]).doesNotContain("none")
        assertThat(downstream()).isEqualTo("none")
        assertThat(withContext(Dispatchers.Unconfined) { guarded.run(newKey()) { delay(1).let { "" } }.let { downstream() } })
            .isEqualTo("none")
    }

    @Test
    fun `a cancelled function does not stay in progress`() = test {
        val key = newKey()
        val started = CompletableDeferred<Unit>()
        val call = launch { guarded.run(key) { started.complete(Unit).let { awaitCancellation() } } }
        started.await()

        call.cancelAndJoin()

        assertThat(onceEnded { guarded.run(key) { "second" } }).isEqualTo("second")
    }

    @Test
    fun `a cancelled function holds its key while it blocks`() = test {
        val answer = retryAfterCancelling { pause -> withContext(Dispatchers.IO) { pause.block() } }

        assertThat(answer).isEqualTo("second")
    }

    @Test
    fun `a cancelled function holds its key while it cleans up`() = test {
        val answer = retryAfterCancelling { pause ->
            try {
                pause.reached.complete(Unit)
                awaitCancellation()
            } finally {
                withContext(NonCancellable) { pause.await() }
            }
        }

        assertThat(answer).isEqualTo("second")
    }

    @Test
    fun `a cancelled function holds its key while another bean's function works for it`() = test {
        val answer = retryAfterCancelling { pause -> inner.proxied { withContext(Dispatchers.IO) { pause.block() } } }

        assertThat(answer).isEqualTo("second")
    }

    @Test
    fun `a function that returns although it was cancelled replays`() = test {
        val answer = retryAfterCancelling { pause -> withContext(NonCancellable) { pause.await() } }

        assertThat(answer).isEqualTo("first")
    }

    @Test
    fun `a recovery point that returns although it was cancelled is not repeated`() = test {
        val answer = retryAfterCancelling(second = { inner.step { "second" } }) { pause ->
            inner.step { withContext(NonCancellable) { pause.await() } }
        }

        assertThat(answer).isEqualTo("first")
    }

    @Test
    fun `a retry goes on after the recovery points that are done`() = test {
        val key = newKey()
        val seen = mutableListOf<List<String>>()
        suspend fun steps() {
            val inTurn = listOf(inner.item(1), inner.item(1), inner.step { inner.item(1) })
            val blocking = List(2) { withContext(Dispatchers.IO) { inner.blockingStep() } }
            val atOnce = coroutineScope { (2..9).map { async(Dispatchers.Default) { inner.item(it) } }.awaitAll() }
            seen += inTurn + blocking + atOnce
        }

        assertThrows<IOException> { guarded.run(key) { steps().let { failLater() } } }
        guarded.run(key) { steps().let { "done" } }

        assertThat(seen[0]).doesNotHaveDuplicates().isEqualTo(seen[1])
    }

    @Test
    fun `a blocking transaction after a suspension never commits twice`() = test {
        val key = newKey()
        suspend fun write() = delay(1).also { withContext(Dispatchers.IO) { inner.write(key) } }

        assertThrows<IOException> { guarded.run(key) { write().let { failLater() } } }
        assertThrows<ResultUnavailableException> { guarded.run(key) { write().let { "second" } } }

        assertThat(rows(key)).isOne()
    }

    @Test
    fun `a blocking transaction belongs to the recovery point or repeatable function around it`() = test {
        val (key, audit) = List(2) { newKey() }
        suspend fun work() {
            inner.step { withContext(Dispatchers.IO) { inner.write(key) }.let { "written" } }
            inner.repeatably { withContext(Dispatchers.IO) { inner.write(audit) } }
        }

        assertThrows<IOException> { guarded.run(key) { work().let { failLater() } } }
        guarded.run(key) { work().let { "second" } }

        assertThat(rows(key) to rows(audit)).isEqualTo(1 to 2)
    }

    @Test
    fun `the record follows the function's reactive transaction`() = test {
        val key = newKey()

        assertThrows<IOException> { guarded.inTransaction(key) { insert(key).let { failLater() } } }
        assertThat(rows(key)).isZero()
        assertThat(guarded.inTransaction(key) { insert(key).let { "second" } }).isEqualTo("second")
        assertThat(guarded.inTransaction(key) { insert(key).let { "third" } }).isEqualTo("second")

        assertThat(rows(key)).isOne()
    }

    @Test
    fun `the record follows the caller's reactive transaction`() = test {
        val key = newKey()
        val transactions = TransactionalOperator.create(context.getBean(R2dbcTransactionManager::class.java))

        transactions.executeAndAwait { status ->
            guarded.run(key) { insert(key).let { "rolled back" } }.also { status.setRollbackOnly() }
        }
        transactions.executeAndAwait { guarded.run(key) { insert(key).let { "second" } } }

        assertThat(guarded.run(key) { "third" }).isEqualTo("second")
        assertThat(rows(key)).isOne()
    }

    @Test
    fun `a cancelled function's transaction ends after the function`() = test {
        val key = newKey()

        val answer = retryAfterCancelling(key, guarded::inTransaction, { insert(key).let { "second" } }) { pause ->
            insert(key)
            withContext(Dispatchers.IO) { pause.block() }
        }

        assertThat(answer).isEqualTo("second")
        assertThat(rows(key)).isOne()
    }

    @Test
    fun `a cancelled caller's transaction ends after the function`() = test {
        val key = newKey()
        val nested: suspend (String, suspend () -> String?) -> String? = { id, body ->
            inner.proxied { guarded.run(id, body).orEmpty() }
        }
        val pause = Pause()
        val call = launch { nested(key) { insert(key).let { withContext(Dispatchers.IO) { pause.block() } } } }
        pause.reached.await()
        call.cancelAndJoin()

        val retry = async { onceEnded { nested(key) { check(pause.over.count == 0L).let { insert(key) }.let { "second" } } } }
        delay(1_300) // Longer than a lease, after which a Mono would be given up.
        pause.over.countDown()

        assertThat(retry.await()).isEqualTo("second")
        assertThat(rows(key)).isOne()
    }

    @Test
    fun `a bean that is injected into itself is guarded alike`() = test {
        val key = newKey()
        val bean = context.getBean(SelfInjected::class.java)

        assertThat(bean.self.run(key)).isEqualTo(bean.run(key))
    }

    /** Work that does not heed a cancellation. */
    private class Pause {
        val reached = CompletableDeferred<Unit>()
        val over = CountDownLatch(1)

        fun block(): String {
            reached.complete(Unit)
            check(over.await(30, TimeUnit.SECONDS))
            return "first"
        }

        suspend fun await() = withContext(Dispatchers.IO) { block() }
    }

    /** Checks that retries are refused during the pause, and returns the answer to the first after it. */
    private suspend fun CoroutineScope.retryAfterCancelling(
        key: String = newKey(),
        function: suspend (String, suspend () -> String?) -> String? = guarded::run,
        second: suspend () -> String = { "second" },
        first: suspend (Pause) -> String,
    ): String? {
        val pause = Pause()
        val call = launch { function(key) { first(pause) } }
        pause.reached.await()
        call.cancelAndJoin()
        try {
            repeat(10) {
                assertThrows<OperationInProgressException> { function(key) { "meanwhile" } }
                delay(5)
            }
        } finally {
            pause.over.countDown()
        }
        return onceEnded { function(key, second) }
    }

    private suspend fun <T> onceEnded(call: suspend () -> T): T = withTimeout(5_000) {
        var answer = runCatching { call() }
        while (answer.exceptionOrNull() is OperationInProgressException) {
            delay(5)
            answer = runCatching { call() }
        }
        answer.getOrThrow()
    }

    private suspend fun failLater(): Nothing {
        delay(1)
        throw IOException()
    }

    private suspend fun insert(key: String) =
        context.getBean(DatabaseClient::class.java).sql("insert into entries values (:id)").bind("id", key).await()

    private fun rows(key: String) = context.getBean(JdbcTemplate::class.java)
        .queryForList("select id from entries where id = ?", key)
        .size
}
