package dev.onceguard.testkit;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import dev.onceguard.IdempotencyGuard;
import dev.onceguard.OperationInProgressException;
import dev.onceguard.PayloadFingerprint;
import dev.onceguard.ResultCodec;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.SocketTimeoutException;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Stream;
import org.junit.jupiter.api.DynamicTest;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestFactory;

@SuppressWarnings("FutureReturnValueIgnored") // The check awaits a future that a call returns.
class CrashCheckTest {

    private final Bank bank = new Bank();

    @TestFactory
    Stream<DynamicTest> aPaymentUnderItsDownstreamKeyIsSafe() {
        return bank.check(bank::payOnce).build().tests();
    }

    @Test
    void eachPointGetsItsFaultsAndTheCheckLeavesNoRecord() {
        assertThat(withoutLines(run(bank::payOnce))).isEqualTo("""
                All 23 schedules pass. The points are:
                  the claim (Bank.java)
                  Payments.pay (Bank.java)
                  storing the result (Bank.java)
                """);
        assertThat(bank.store.records).isEmpty();
    }

    @Test
    void theReportTellsTheShortestScheduleAndNamesTheOthers() {
        assertThat(withoutLines(run(this::payUnderAFreshKey)))
                .isEqualTo("""
                6 of 23 schedules fail. The shortest:

                A crash after Payments.pay (CrashCheckTest.java)
                  1. Node A claims the key and calls Payments.pay (CrashCheckTest.java).
                  2. Node A crashes.
                  3. Node B is told that the key is in progress.
                  4. The lease runs out.
                  5. Node C takes the key over, calls Payments.pay (CrashCheckTest.java), stores the result and answers receipt <id 1>.
                The state is [payment, payment], and with no fault it is [payment].
                Remedy: Payments.pay (CrashCheckTest.java) was called again with other arguments. Pass the service a downstreamKey, \
                which is the same in every attempt, and let it act once for each key. Make fresh ids and times in a step, so that \
                every attempt gets the same.

                The others:
                """
                        + Stream.of(
                                        "A crash before storing the result (Bank.java)",
                                        "A lost reply to Payments.pay (CrashCheckTest.java)",
                                        "A long pause before Payments.pay (CrashCheckTest.java)",
                                        "A long pause after Payments.pay (CrashCheckTest.java)",
                                        "A long pause before storing the result (Bank.java)")
                                .map(name -> "  " + name
                                        + ". The state is [payment, payment], and with no fault it is [payment].\n")
                                .reduce("", String::concat));
    }

    @Test
    void aHundredRepeatsGiveTheSameReportThoughIdsAreFresh() {
        CrashCheck check = bank.check(this::payUnderAFreshKey).build();

        assertThat(Stream.generate(() -> check.run().toString()).limit(100).distinct())
                .hasSize(1);
    }

    @Test
    void theTestsThatFailAreTheReportsSchedules() {
        CrashCheck check = bank.check(this::payUnderAFreshKey).build();

        List<String> failing = check.tests()
                .filter(test -> catchThrowable(test.getExecutable()::execute) instanceof AssertionError error
                        && error.getMessage().contains("Remedy:"))
                .map(DynamicTest::getDisplayName)
                .toList();

        assertThat(failing)
                .hasSize(6)
                .containsExactlyInAnyOrderElementsOf(check.run().failures());
    }

    @Test
    void noCatchBlockTidiesUpAfterACrash() {
        AtomicInteger tidied = new AtomicInteger();
        AtomicInteger caught = new AtomicInteger();

        CrashCheck.Report report = run(node -> {
            try {
                return bank.payOnce(node);
            } catch (Error crash) {
                caught.incrementAndGet();
                node.service(Runnable.class, tidied::incrementAndGet).run();
                throw crash;
            }
        });

        assertThat(report.passed()).isTrue();
        assertThat(caught).hasValueGreaterThan(0);
        assertThat(tidied).hasValue(0);
    }

    @Test
    void aLoopThatCatchesEverythingEndsWithItsNode() {
        assertPasses(node -> {
            while (true) {
                try {
                    return bank.payOnce(node);
                } catch (Throwable anything) {
                    // It never gives up.
                }
            }
        });
    }

    @Test
    void aHandlerThatWaitsForTheFirstRunNeedsNoRealTime() {
        IdempotencyGuard patient =
                bank.guard.toBuilder().waitForResult(Duration.ofDays(1)).build();

        assertPasses(node -> Bank.run(
                node.guard(patient), reservation -> bank.payments(node).pay(reservation.downstreamKey("pay"))));
    }

    @Test
    void aWaitThatIsShorterThanTheLeaseStillEndsInProgress() {
        IdempotencyGuard patient =
                bank.guard.toBuilder().waitForResult(Duration.ofSeconds(10)).build();

        CrashCheck.Report report = run(node -> {
            try {
                return Bank.run(
                        node.guard(patient), reservation -> bank.payments(node).pay("key"));
            } catch (OperationInProgressException e) {
                return "receipt";
            }
        });

        assertThat(report.toString()).contains("Node B answered while the key was in progress");
    }

    @Test
    void aShortLeaseDoesNotEndByItself() {
        IdempotencyGuard brief =
                bank.guard.toBuilder().lease(Duration.ofMillis(1)).build();

        CrashCheck.Report report = run(node -> Bank.run(node.guard(brief), reservation -> {
            Thread.sleep(3);
            return bank.payments(node).pay(UUID.randomUUID().toString());
        }));

        assertThat(report.failures()).isNotEmpty().noneMatch(schedule -> schedule.startsWith("A duplicate"));
    }

    @Test
    void anOperationOnOtherThreadsIsChecked() {
        IdempotencyGuard patient =
                bank.guard.toBuilder().waitForResult(Duration.ofSeconds(1)).build();

        assertThat(assertPasses(node -> node.guard(patient)
                        .runAsync(
                                Bank.SCOPE,
                                Bank.KEY,
                                PayloadFingerprint.none(),
                                ResultCodec.string(),
                                reservation -> CompletableFuture.supplyAsync(
                                        () -> bank.payments(node).pay(reservation.downstreamKey("pay"))))))
                .contains("Payments.pay", "storing the result");
    }

    @Test
    void pairsFindWhatNoSingleFaultShows() {
        CrashCheck.Builder check = bank.check(node -> Bank.run(
                node.guard(bank.guard),
                reservation ->
                        bank.payments(node).pay(reservation.attempt() < 3 ? "key" : "a new key for a last try")));

        assertThat(check.build().run().passed()).isTrue();
        assertThat(check.pairs().build().run().failures())
                .anyMatch(schedule ->
                        schedule.matches("A crash after Payments.pay .*, then a crash after the claim .* on node C"));
    }

    @Test
    void aSafeHandlerPassesPairsToo() {
        assertThat(bank.check(bank::payOnce).pairs().build().run().toString())
                .matches("(?s)All \\d{3} schedules pass.*");
    }

    interface Clients {
        void checked() throws IOException;

        void unchecked();

        CompletableFuture<String> later();
    }

    @Test
    void aLostReplyIsWhatTheMethodCanThrow() {
        Set<Class<?>> thrown = ConcurrentHashMap.newKeySet();
        Clients fake = new Clients() {
            @Override
            public void checked() {}

            @Override
            public void unchecked() {}

            @Override
            public CompletableFuture<String> later() {
                return CompletableFuture.supplyAsync(() -> "done");
            }
        };

        assertPasses(node -> {
            Clients clients = node.service(Clients.class, fake);
            try {
                clients.checked();
                clients.unchecked();
                return clients.later().exceptionally(e -> {
                    thrown.add(CompletableFuture.class);
                    return "done";
                });
            } catch (IOException | RuntimeException e) {
                thrown.add(e.getClass());
                throw e;
            }
        });

        assertThat(thrown)
                .containsExactlyInAnyOrder(
                        SocketTimeoutException.class, UncheckedIOException.class, CompletableFuture.class);
    }

    @Test
    void aClientsOwnUncheckedExceptionReachesItsCatchBlock() {
        CrashCheck.Builder check = bank.check(node -> {
            try {
                return bank.payments(node).pay("key");
            } catch (IllegalStateException timeout) {
                return bank.payments(node).pay("another key");
            }
        });

        assertThat(check.onTimeout(Bank.Payments.class, IllegalStateException::new)
                        .build()
                        .run()
                        .failures())
                .anyMatch(schedule -> schedule.startsWith("A lost reply to Payments.pay"));
    }

    static final class Receipt {
        final byte[] body;

        Receipt(String text) {
            body = text.getBytes(UTF_8);
        }
    }

    @Test
    void anAnswerWithNoEqualsIsComparedByItsFields() {
        assertPasses(node -> new Receipt(bank.payOnce(node).value()));

        assertThat(run(node -> new Receipt("replayed: " + bank.payOnce(node).replayed()))
                        .toString())
                .contains("A retry with no fault", "Nodes A and B answer differently");
    }

    @Test
    void aStateThatCannotBeReadAfterAFaultIsAFailure() {
        CrashCheck check = bank.check(this::payUnderAFreshKey)
                .observe(() -> Objects.checkIndex(bank.paid.size(), 2))
                .build();

        assertThat(check.run().toString())
                .contains("The state is such that observe() throws IndexOutOfBoundsException");
    }

    @Test
    void anEffectThatOnlyALaterRetryWouldBringIsMissing() {
        CrashCheck.Report report = run(node -> {
            try {
                node.service(Runnable.class, () -> {}).run();
                return bank.payments(node).pay("key");
            } catch (UncheckedIOException swallowed) {
                return "receipt";
            }
        });

        assertThat(report.failures()).anyMatch(schedule -> schedule.startsWith("A lost reply to Runnable.run"));
    }

    private Object payUnderAFreshKey(Node node) throws Exception {
        String key = UUID.randomUUID().toString();
        return Bank.run(
                node.guard(bank.guard), reservation -> bank.payments(node).pay(key) + " " + key);
    }

    private CrashCheck.Report run(CrashCheck.Call call) {
        return bank.check(call).build().run();
    }

    private String assertPasses(CrashCheck.Call call) {
        CrashCheck.Report report = run(call);
        assertThat(report.passed()).as("%s", report).isTrue();
        return report.toString();
    }

    private static String withoutLines(CrashCheck.Report report) {
        return report.toString().replaceAll("\\.java:\\d+", ".java");
    }
}
