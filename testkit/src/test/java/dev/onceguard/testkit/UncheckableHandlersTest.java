package dev.onceguard.testkit;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;

import dev.onceguard.IdempotencyGuard;
import java.io.IOException;
import java.util.UUID;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicReference;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

/** Each would pass for want of being broken, or fail by chance. */
class UncheckableHandlersTest {

    private final Bank bank = new Bank();
    private final AtomicInteger runs = new AtomicInteger();

    @Test
    void oneThatBypassesItsNode() {
        assertRefused(
                bank.check(node -> Bank.run(bank.guard, reservation -> bank.pay("key"))), "made no use of its node");
    }

    @Test
    void oneThatTakesHandlesAndUsesNone() {
        assertRefused(
                bank.check(node -> {
                    var unused = node.guard(bank.guard);
                    return bank.pay("key");
                }),
                "made no use of its node");
    }

    @Test
    void oneThatBuildsAGuardOfItsOwn() {
        assertRefused(
                bank.check(node -> Bank.run(
                        IdempotencyGuard.of(bank.store),
                        reservation -> bank.payments(node).pay("key"))),
                "under a guard that is not the node's");
    }

    @Test
    void oneWithAnEffectThatBypassesItsNodeFails() {
        assertThat(bank.check(node -> Bank.run(node.guard(bank.guard), reservation -> bank.pay("key")))
                        .build()
                        .run()
                        .toString())
                .containsPattern("The state changed between the claim .* and storing the result");
    }

    @Test
    void oneWhosePointsChangeInTheSecondRun() {
        assertRefused(
                bank.check(node -> withExtraCallIf(runs.incrementAndGet() == 2, node)),
                "points change from run to run");
    }

    @Test
    void oneWhosePointsChangeOnlyMuchLater() {
        assertRefused(
                bank.check(node -> withExtraCallIf(runs.incrementAndGet() > 20, node)),
                "points change from run to run");
    }

    @Test
    void oneThatLaterEndsBeforeItsPoints() {
        assertRefused(
                bank.check(node -> runs.incrementAndGet() > 6
                        ? bank.pay("key")
                        : bank.payments(node).pay("key")),
                "points change from run to run");
    }

    @Test
    void oneThatKeepsAHandleOfAnEarlierNode() {
        AtomicReference<Bank.Payments> kept = new AtomicReference<>();

        assertRefused(
                bank.check(node -> kept.updateAndGet(first -> first != null ? first : bank.payments(node))
                        .pay("key")),
                "after its node had answered");
    }

    @Test
    void oneThatALockInThisJvmKeepsSafeFails() {
        CrashCheck.Builder check = bank.check(node -> {
            synchronized (bank) {
                return bank.payOnce(node);
            }
        });

        assertThat(check.build().run().toString()).contains("Node B waits for a lock in this JVM");
    }

    @Test
    void oneThatFailsWithNoFault() {
        IOException broken = new IOException();

        assertThatIllegalStateException()
                .isThrownBy(bank.check(node -> {
                            throw broken;
                        })
                        .build()::run)
                .withMessageContaining("has to answer when there is no fault")
                .withCause(broken);
    }

    @Test
    void oneWhoseKeyWasUsedBefore() throws Exception {
        Bank.run(bank.guard, reservation -> "receipt");

        assertRefused(bank.check(bank::payOnce), "its key was used before the check");
    }

    @Test
    void oneWhoseSetUpLeavesEffectsBehind() {
        assertRefused(
                bank.check(node -> bank.payments(node).pay(UUID.randomUUID().toString()))
                        .setUp(() -> {}),
                "Let setUp() undo");
    }

    @Test
    void oneWhoseStateCannotBeCompared() {
        assertRefused(bank.check(bank::payOnce).observe(Object::new), "cannot be compared");
    }

    @Test
    void oneWithTooManyPoints() {
        assertRefused(
                bank.check(node -> IntStream.range(0, 501)
                        .mapToObj(i -> bank.payments(node).pay("key"))
                        .toList()),
                "the most is 500");
    }

    @Test
    void aServiceThatIsNoInterface() {
        assertThatIllegalStateException()
                .isThrownBy(bank.check(node -> node.service(Bank.class, bank)).build()::run)
                .havingCause()
                .withMessageContaining("only in front of an interface");
    }

    @Test
    void aCheckThatObservesNothing() {
        assertThatIllegalStateException().isThrownBy(CrashCheck.builder().call(bank::payOnce)::build);
    }

    private Object withExtraCallIf(boolean extra, Node node) throws Exception {
        if (extra) {
            node.service(Runnable.class, () -> {}).run();
        }
        return bank.payOnce(node);
    }

    private static void assertRefused(CrashCheck.Builder check, String words) {
        assertThatIllegalStateException().isThrownBy(check.build()::run).withMessageContaining(words);
    }
}
