package dev.onceguard.systemtests;

import static org.assertj.core.api.Assertions.assertThat;

import dev.onceguard.Outcome;
import dev.onceguard.Reservation;
import dev.onceguard.testservers.ChildJvm;
import dev.onceguard.testservers.Database;
import dev.onceguard.testservers.TestDatabase;
import java.time.Duration;
import java.time.Instant;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;

/** These tests mostly wait for leases, so they run beside each other, but beside no other class. */
class LeaseTest {

    private static final Duration LEASE = Duration.ofSeconds(2);

    private TestDatabase database;
    private Rival rival;

    @BeforeEach
    void createDatabase() {
        database = Database.MYSQL_9.create();
        rival = new Rival(database.pool());
    }

    @AfterEach
    void dropDatabase() {
        if (database != null) {
            database.close();
        }
    }

    @Test
    @Execution(ExecutionMode.CONCURRENT)
    void killedOwnerFreesItsKeyAfterTheLeaseAndNotBefore() {
        try (ChildJvm owner = Owner.running(database.url(), LEASE)) {
            owner.kill();
            Instant leaseEnd = rival.find().orElseThrow().leaseEndsAt();

            try (Reservation next = rival.awaitTakeover()) {
                // Both instants are the database's, so a slow machine cannot fail this.
                Instant takenOverAt = rival.find().orElseThrow().leaseEndsAt().minus(Rival.LEASE);
                assertThat(takenOverAt).isAfterOrEqualTo(leaseEnd);
                assertThat(next.attempt()).isEqualTo(2);
                assertThat(owner.lines()).contains("downstream " + next.downstreamKey("charge"));
            }
        }
    }

    @Test
    @Execution(ExecutionMode.CONCURRENT)
    void operationThatTakesThreeLeasesKeepsItsKey() {
        // Longer, because here a stall of two thirds of the lease would rightly lose the key.
        Duration lease = Duration.ofSeconds(3);
        try (ChildJvm owner = Owner.running(database.url(), lease)) {
            assertThat(rival.keepTrying(lease.multipliedBy(3))).isInstanceOf(Outcome.InProgress.class);

            owner.send("slow");

            assertThat(owner.awaitLine("ended")).isEqualTo("ended with slow, recorded true");
            assertThat(rival.awaitReplay()).isEqualTo("slow");
            assertThat(rival.find().orElseThrow().attempt()).isEqualTo(1);
        }
    }

    @Test
    @Execution(ExecutionMode.CONCURRENT)
    void pausedOwnerCannotOverwriteItsSuccessorsResult() {
        try (ChildJvm owner = Owner.running(database.url(), LEASE)) {
            owner.pause();
            rival.complete(rival.awaitTakeover(), "successor");

            assertWakesToALostKey(owner);

            assertThat(rival.awaitReplay()).isEqualTo("successor");
        }
    }

    @Test
    @Execution(ExecutionMode.CONCURRENT)
    void pausedOwnerCannotCompleteWhileItsSuccessorRuns() {
        try (ChildJvm owner = Owner.running(database.url(), LEASE)) {
            owner.pause();
            Reservation successor = rival.awaitTakeover();

            assertWakesToALostKey(owner);

            rival.complete(successor, "successor");
            assertThat(rival.awaitReplay()).isEqualTo("successor");
        }
    }

    private static void assertWakesToALostKey(ChildJvm owner) {
        owner.resume();
        owner.send("stale");
        assertThat(owner.awaitLine("ended")).isEqualTo("ended with ReservationLostException");
    }
}
