package dev.onceguard.testkit;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import dev.onceguard.store.Removal;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.junit.jupiter.api.Test;

/** How records leave: one by one, or in a purge. */
abstract class RemovalContract extends OwnerContract {

    @Test
    final void removalFreesAKeyWhoseLeaseIsNotRunning() throws Exception {
        Attempt bystander = completed(fresh());
        List<Attempt> owners = List.of(completed(fresh()), failed(fresh()), lapsing());
        waitOutTicks();

        for (Attempt owner : owners) {
            assertTrue(store().remove(owner.id()).isRemoved());
            assertAbsent(owner);
            assertPowerless(owner);
            running(rival(owner).withOtherPayload());
        }
        assertReplays(bystander);
    }

    @Test
    final void removalIsRefusedWhileTheLeaseRuns() {
        Attempt owner = running(fresh());

        Removal removal = store().remove(owner.id());

        assertFalse(removal.isRemoved());
        assertAbout(owner.lease(), removal.leaseLeft().orElse(Duration.ZERO));
        assertHolds(owner);
    }

    @Test
    final void removalFindsNothingWhereARecordIsUnknownOrExpired() throws Exception {
        List<Attempt> absent = new ArrayList<>(expiringInEveryState());
        absent.add(fresh());
        waitOutTicks();

        for (Attempt attempt : absent) {
            Removal removal = store().remove(attempt.id());
            assertFalse(removal.isRemoved());
            assertEquals(Optional.empty(), removal.leaseLeft());
        }
    }

    @Test
    final void purgeTakesExpiredRecordsUpToItsLimit() throws Exception {
        List<Attempt> expired = new ArrayList<>(expiringInEveryState());
        expired.addAll(expiringInEveryState());
        expired.add(expiring());
        waitOutTicks();

        for (int expected : new int[] {3, 3, 1, 0}) {
            assertPurges(expected, 3);
        }
        expired.forEach(this::assertAbsent);
    }

    @Test
    final void purgeLeavesLiveAndReclaimedRecords() throws Exception {
        List<Attempt> live = new ArrayList<>(
                List.of(running(fresh().withRetention(tick())), lapsing(), completed(fresh()), failed(fresh())));
        Attempt reclaimed = rival(expiring());
        expiring();
        waitOutTicks();
        live.add(running(reclaimed));
        List<String> before =
                live.stream().map(this::recordOf).map(Fixture::describe).toList();

        assertPurges(1, 100);

        assertEquals(
                before, live.stream().map(this::recordOf).map(Fixture::describe).toList());
    }

    private void assertPurges(int expected, int limit) {
        int purged = store().purgeExpired(limit);
        if (!expiresByItself()) {
            assertEquals(expected, purged, "records purged");
        }
    }
}
