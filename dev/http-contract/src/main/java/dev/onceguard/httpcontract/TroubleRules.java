package dev.onceguard.httpcontract;

import static dev.onceguard.httpcontract.Application.CREATED;
import static dev.onceguard.httpcontract.Application.text;
import static dev.onceguard.httpcontract.HttpFixture.LARGE;
import static dev.onceguard.httpcontract.HttpFixture.assertMismatch;
import static dev.onceguard.httpcontract.HttpFixture.assertProblem;
import static dev.onceguard.httpcontract.HttpFixture.assertRan;
import static dev.onceguard.httpcontract.HttpFixture.assertReplayed;
import static dev.onceguard.httpcontract.Request.post;
import static org.assertj.core.api.Assertions.assertThat;

import dev.onceguard.StoredResponse;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;

/** Slow handlers, clients that vanish, and a store that fails. */
interface TroubleRules extends Serving {

    @Test
    default void nothingRunsWhileTheStoreIsDown() throws Exception {
        Endpoint site = serve(CREATED);
        store().down = true;
        Answer answer = site.send(post());
        assertProblem(answer, 503, "store-unavailable");
        assertThat(answer.text()).doesNotContain("db.internal");
        assertThat(site.runs()).isZero();
    }

    @Test
    default void anAnswerThatTheStoreFailsToRecordStillReachesItsClientAndKeepsItsKey() throws Exception {
        Endpoint site = serve(breaksTheStore(text(201, "placed")));
        assertRan(site.send(post()));
        store().down = false;
        site.send(post());
        assertThat(site.runs()).isOne();
    }

    @Test
    default void aFailureThatTheStoreCannotRecordStillReachesItsClient() throws Exception {
        assertThat(serve(breaksTheStore(text(429, "slow down"))).send(post()).text())
                .isEqualTo("slow down");
    }

    @Test
    default void aRetryIsToldToWaitForTheLeaseRoundedUpAndThatIsNeverStored() throws Exception {
        Pause pause = new Pause();
        Endpoint site = serve(pause.before(CREATED));
        try (Connection first = site.open(post())) {
            pause.awaitStart();
            store().advance(Duration.ofMillis(27_900));
            Answer busy = site.send(post());
            assertProblem(busy, 409, "in-progress");
            assertThat(busy.header("Retry-After")).isEqualTo("3");
            assertMismatch(site.send(post().text("amount=99")));
            pause.end();
            assertRan(first.answer());
        }
        assertReplayed(site.send(post()));
        assertThat(site.runs()).isOne();
    }

    @Test
    default void retryAfterStartsAtOneSecondAndGrowsWithTheRunsAge() throws Exception {
        guard().lease(Duration.ofMinutes(1));
        Pause pause = new Pause();
        Endpoint site = serve(pause.before(CREATED));
        List<String> waits = new ArrayList<>();
        try (Connection first = site.open(post())) {
            pause.awaitStart();
            for (int seconds : List.of(0, 2, 4, 14, 35)) {
                store().advance(Duration.ofSeconds(seconds));
                waits.add(site.send(post()).header("Retry-After"));
            }
            pause.end();
            assertRan(first.answer());
        }
        assertThat(waits).as("and never outlasts the lease").containsExactly("1", "1", "3", "10", "5");
    }

    @Test
    default void anOwnerThatLostItsLeaseSaysSoAndItsSuccessorsAnswerStands() throws Exception {
        Pause pause = new Pause();
        Endpoint site = serve(pause.before(call ->
                text(200, String.valueOf(call.reservation().orElseThrow().attempt()))));
        try (Connection stalled = site.open(post())) {
            pause.awaitStart();
            store().advance(Duration.ofSeconds(31));
            assertThat(site.send(post()).text()).isEqualTo("2");
            pause.end();
            assertProblem(stalled.answer(), 409, "reservation-lost");
        }
        assertThat(site.send(post()).text()).isEqualTo("2");
    }

    @Test
    default void aClientThatVanishesDoesNotCauseASecondRun() throws Exception {
        Pause pause = new Pause();
        Endpoint site = serve(pause.before(call -> text(200, LARGE)));
        try (Connection vanishing = site.open(post())) {
            pause.awaitStart();
        }
        pause.end();
        store().awaitEnd();

        Answer retry = site.send(post());
        assertReplayed(retry);
        assertThat(retry.body()).isEqualTo(LARGE);
        assertThat(site.runs()).isOne();
    }

    @Test
    default void workWhoseAnswerBreaksOffDoesNotRunAgain() throws Exception {
        assertGoneAfterBreakingOff("[1,");
    }

    @Test
    default void norIfItsClientHasThePartThatWasWritten() throws Exception {
        guard().maxResultBytes(1000);
        assertGoneAfterBreakingOff(LARGE);
    }

    @Test
    default void aFailureWhoseAnswerBreaksOffStillFreesItsKey() throws Exception {
        Endpoint site = serve(Application.breakingOff(503, "try ag"));
        site.send(post());
        store().awaitEnd();

        site.send(post());
        assertThat(site.runs()).isEqualTo(2);
    }

    private void assertGoneAfterBreakingOff(String firstHalf) throws Exception {
        Endpoint site = serve(Application.breakingOff(201, firstHalf));
        site.send(post());
        store().awaitEnd();

        assertProblem(site.send(post()), 410, "result-unavailable");
        assertThat(site.runs()).isOne();
    }

    private Application breaksTheStore(StoredResponse answer) {
        return call -> {
            store().down = true;
            return answer;
        };
    }

    /** Holds up the first request. */
    final class Pause {
        private final CompletableFuture<Void> started = new CompletableFuture<>();
        private final CompletableFuture<Void> ended = new CompletableFuture<>();

        Application before(Application application) {
            return call -> {
                if (started.complete(null)) {
                    WatchedStore.await(ended);
                }
                return application.answer(call);
            };
        }

        void awaitStart() {
            WatchedStore.await(started);
        }

        void end() {
            ended.complete(null);
        }
    }
}
