package dev.onceguard;

import static java.time.Duration.ofDays;
import static java.time.Duration.ofMillis;
import static org.assertj.core.api.Assertions.assertThat;

import dev.onceguard.store.IdempotencyStore.Renewal;
import dev.onceguard.store.Ownership;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

class RenewalTest extends GuardFixture {
    private static final Duration LEASE = ofMillis(30);

    @BeforeEach
    void shortenTheLease() {
        configure(b -> b.lease(LEASE));
    }

    @Test
    void runKeepsItsKeyForManyLeases() {
        run(reservation -> {
            for (int i = 0; i < 6; i++) {
                awaitRenewal();
                assertThat(begin()).isInstanceOf(Outcome.InProgress.class);
            }
            return "a";
        });
        assertThat(retry().value()).isEqualTo("a");
    }

    @Test
    void renewalStopsAtMaxRunTime() {
        configure(b -> b.maxRunTime(ofMillis(50)));
        try (Reservation reservation = reserve()) {
            await(() -> logged(SCOPE.idOf(KEY) + ", attempt 1 is no longer renewed"));
            long renewals = store.count("renew");
            pause(60);
            assertThat(store.count("renew")).isEqualTo(renewals);
        }
    }

    @Test
    void zeroMaxRunTimeNeverRenews() {
        configure(b -> b.maxRunTime(Duration.ZERO));
        try (Reservation reservation = reserve()) {
            pause(60);
            assertThat(store.count("renew")).isZero();
            assertThat(logged("no longer renewed")).isFalse();
        }
    }

    @Test
    void refusedRenewalTellsTheOwnerAndIsTheLast() {
        try (Reservation reservation = reserve()) {
            map.advance(ofDays(2));
            await(reservation::lost);
            await(() -> logged("was lost while"));
            long renewals = store.count("renew");
            pause(60);
            assertThat(store.count("renew")).isEqualTo(renewals);
        }
    }

    @Test
    void failedRenewalIsRetried() {
        store.failOnly("renew");
        try (Reservation reservation = reserve()) {
            await(() -> store.count("renew") > 1);
            assertThat(logged("failed to renew 1 lease(s)")).isTrue();
            store.recover();
            awaitRenewal();
            assertThat(reservation.lost()).isFalse();
        }
    }

    @Test
    void skippedRenewalIsRetried() {
        AtomicInteger asked = new AtomicInteger();
        guard = guard.using(new FaultyStore(map) {
            @Override
            public List<Renewal> renewAll(List<Ownership> owners) {
                return asked.incrementAndGet() < 3 ? List.of(Renewal.SKIPPED) : super.renewAll(owners);
            }
        });
        try (Reservation reservation = reserve()) {
            awaitRenewal();
            assertThat(reservation.lost()).isFalse();
        }
    }

    @Test
    void hangingStoreCostsNoLeaseOfAnother() {
        var released = new CompletableFuture<Boolean>();
        FaultyStore hanging = new FaultyStore(new MapStore());
        hanging.before = method -> {
            if (method.equals("renew")) {
                released.join();
            }
        };
        try (Reservation stuck = ((Outcome.Started) guard.using(hanging).begin(SCOPE, KEY, PAYLOAD)).reservation();
                Reservation healthy = reserve()) {
            await(() -> hanging.count("renew") > 0);
            awaitRenewal();
            awaitRenewal();
            assertThat(hanging.count("renew")).isEqualTo(1);
        } finally {
            released.complete(true);
        }
    }

    @Test
    void threadsAreDaemonsThatExitWhenIdleAndStartAgain() {
        Set<Thread> threads = ConcurrentHashMap.newKeySet();
        store.before = method -> {
            if (method.equals("renew")) {
                threads.add(Thread.currentThread());
            }
        };
        try (Reservation reservation = reserve()) {
            awaitRenewal();
        }
        assertThat(threads).isNotEmpty().allMatch(Thread::isDaemon);
        await(() -> Thread.getAllStackTraces().keySet().stream()
                .noneMatch(thread -> thread.getName().startsWith("onceguard-")));
        try (Reservation reservation = reserve()) {
            awaitRenewal();
        }
    }

    @Test
    void claimThatTookHalfItsLeaseIsRepeated() {
        store.before = method -> pause(20);
        try (Reservation reservation = reserve()) {
            assertThat(store.count("claim")).isEqualTo(2);
            assertThat(reservation.attempt()).isEqualTo(1);
        }
    }

    @Test
    void renewalIsDueAtAThirdOfTheLeaseAndMayGoAQuarterEarly() {
        Upkeep upkeep = new Upkeep(
                new Settings(
                        LEASE, ofMillis(12), ofMillis(50), Duration.ZERO, 0, List.of(), new Transactions(List.of())),
                7);
        assertThat(upkeep.dueAt()).isEqualTo(4_000_007);
        assertThat(upkeep.isDue(3_000_006)).isFalse();
        assertThat(upkeep.isDue(3_000_007)).isTrue();
        assertThat(upkeep.isOverdue(50_000_006)).isFalse();
        assertThat(upkeep.isOverdue(50_000_007)).isTrue();
        long start = System.nanoTime();
        upkeep.retrySoon();
        assertThat(upkeep.dueAt() - 1_000_000).isBetween(start, System.nanoTime());
    }

    private void awaitRenewal() {
        Instant end = map.advance(ofMillis(20)).plus(LEASE);
        await(() -> stored().leaseEndsAt().equals(end));
    }

    @Test
    void renewalThatThrowsForOneLeaseSkipsOnlyThatOne() {
        configure(b -> b.maxRunTime(Duration.ZERO)); // No renewal but the test's own.

        try (Reservation reservation = reserve()) {
            Ownership owner =
                    Ownership.of(stored().id(), stored().token(), Duration.ofSeconds(1), Duration.ofSeconds(1));
            store.before = method -> {
                if (store.count("renew") == 1) {
                    throw store.outage;
                }
            };

            assertThat(store.renewAll(List.of(owner, owner))).containsExactly(Renewal.SKIPPED, Renewal.RENEWED);
        }
    }

    @Test
    void aLapseIsNoticedOnceAtTheEndOfEachLease() {
        Upkeep upkeep = new Upkeep(
                new Settings(LEASE, LEASE, LEASE, Duration.ZERO, 0, List.of(), new Transactions(List.of())), 7);
        long end = 7 + LEASE.toNanos();

        assertThat(List.of(upkeep.noticeLapse(end - 1), upkeep.noticeLapse(end), upkeep.noticeLapse(end + 1)))
                .containsExactly(false, true, false);
        upkeep.renewedAt(end);
        assertThat(upkeep.noticeLapse(end + LEASE.toNanos())).isTrue();
    }

    @Test
    void aLeaseThatRunsOutForWantOfARenewalIsLogged() {
        store.failOnly("renew");
        try (Reservation reservation = reserve()) {
            await(() -> logged("has run out for want of a renewal"));
        }
    }
}
