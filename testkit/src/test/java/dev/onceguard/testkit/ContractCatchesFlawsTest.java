package dev.onceguard.testkit;

import static org.assertj.core.api.Assertions.assertThat;

import dev.onceguard.store.IdempotencyStore;
import java.util.concurrent.atomic.AtomicReference;
import org.junit.jupiter.api.Assumptions;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.platform.engine.DiscoverySelector;
import org.junit.platform.engine.discovery.DiscoverySelectors;
import org.junit.platform.launcher.core.LauncherDiscoveryRequestBuilder;
import org.junit.platform.launcher.core.LauncherFactory;
import org.junit.platform.launcher.listeners.SummaryGeneratingListener;
import org.junit.platform.launcher.listeners.TestExecutionSummary;

class ContractCatchesFlawsTest {

    /** The launcher makes the test's instance, so the flaw cannot be passed to it. */
    private static final AtomicReference<Flaw> FLAW = new AtomicReference<>();

    @ParameterizedTest
    @EnumSource
    void brokenStoreFailsTheTestMeantForIt(Flaw flaw) {
        assertThat(failureOf(flaw, flaw.caughtBy)).isInstanceOf(AssertionError.class);
    }

    @ParameterizedTest
    @EnumSource(
            names = {
                "COMPLETE_UNFENCED",
                "FAIL_UNFENCED",
                "RENEW_UNFENCED",
                "FINGERPRINT_IGNORED_IN_PROGRESS",
                "EXPIRED_COUNTS_UNTIL_PURGED",
                "PURGE_TAKES_LIVE_RECORDS",
                "FAIL_UNDOES_COMPLETION",
                "RENEW_ERASES_STEPS",
                "REMOVE_IGNORES_LEASE",
                "BATCH_ANSWERS_IN_ID_ORDER"
            })
    void randomHistoriesFindTheFlawAndPrintSeedAndHistory(Flaw flaw) {
        assertThat(failureOf(flaw, "randomHistoriesFollowTheRule"))
                .hasMessageContaining("history of seed")
                .hasMessageContaining(" -> ")
                .hasCauseInstanceOf(AssertionError.class);
    }

    @Test
    void correctStorePassesEveryTest() {
        TestExecutionSummary summary = launch(DiscoverySelectors.selectClass(MapStoreTest.class));

        assertThat(summary.getTestsSucceededCount()).isPositive().isEqualTo(summary.getTestsFoundCount());
    }

    private static Throwable failureOf(Flaw flaw, String test) {
        FLAW.set(flaw);
        try {
            TestExecutionSummary summary = launch(DiscoverySelectors.selectMethod(Subject.class, test));
            assertThat(summary.getTestsFailedCount()).as("failures of %s", test).isOne();
            return summary.getFailures().get(0).getException();
        } finally {
            FLAW.set(null);
        }
    }

    private static TestExecutionSummary launch(DiscoverySelector selector) {
        SummaryGeneratingListener listener = new SummaryGeneratingListener();
        LauncherFactory.create()
                .execute(
                        LauncherDiscoveryRequestBuilder.request()
                                .selectors(selector)
                                .build(),
                        listener);
        return listener.getSummary();
    }

    static class Subject extends MapStoreTest {

        @Override
        protected IdempotencyStore createStore() {
            Assumptions.assumeTrue(FLAW.get() != null, "Runs only when the enclosing test launches it");
            return new BrokenStore(now::get, FLAW.get());
        }
    }
}
