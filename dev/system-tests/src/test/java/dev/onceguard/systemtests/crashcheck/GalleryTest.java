package dev.onceguard.systemtests.crashcheck;

import static org.assertj.core.api.Assertions.assertThat;

import dev.onceguard.testkit.CrashCheck;
import dev.onceguard.testservers.Database;
import org.junit.jupiter.params.AfterParameterizedClassInvocation;
import org.junit.jupiter.params.BeforeParameterizedClassInvocation;
import org.junit.jupiter.params.Parameter;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

@ParameterizedClass
@EnumSource(names = {"H2", "MYSQL_9", "POSTGRES"})
class GalleryTest {

    @SuppressWarnings("ImmutableEnumChecker")
    enum Right {
        JOINED(Till::writesInJoinedMode),
        COMPLETE_IN(Till::chargesThenCompletesIn),
        MAIL_IN_EVERY_TRY(Till::mailsInEveryTryUnderTheOrdersId),
        STEP_IN(Till::commitsWithStepIn),
        ONE_CONNECTION(Till::booksOnTheJoinedConnection),
        DEDUPLICATOR(Till::leavesThatToTheDeduplicator);

        final World.Handler handler;

        Right(World.Handler handler) {
            this.handler = handler;
        }
    }

    /** Each with its corrected form, a schedule that shows its fault, and words of the remedy. */
    @SuppressWarnings("ImmutableEnumChecker")
    enum Wrong {
        LEASE(Till::writesUnderALease, Right.JOINED, "A crash after the commit", "Use joined mode"),
        TWO_COMMITS(
                Till::chargesThenCommitsApartFromTheRecord,
                Right.COMPLETE_IN,
                "A crash after the commit",
                "reservation.completeIn"),
        FRESH_KEY(Till::chargesUnderAFreshKey, Right.COMPLETE_IN, "A crash after Provider.charge", "downstreamKey"),
        TIMEOUT_AS_DECLINE(
                Till::takesATimeoutForADecline,
                Right.COMPLETE_IN,
                "A lost reply to Provider.charge",
                "Let its exception pass"),
        REFUND(Till::refundsWhenSavingFails, Right.COMPLETE_IN, "A lost reply to the commit", "undo nothing"),
        SKIP_IN_A_RETRY(
                Till::skipsTheChargeInARetry, Right.COMPLETE_IN, "A crash after the claim", "must not skip work"),
        MAIL_UNLESS_REPLAYED(
                Till::mailsUnlessReplayed,
                Right.MAIL_IN_EVERY_TRY,
                "A crash before Mailer.send",
                "No retry comes back"),
        LOOK_FIRST(
                Till::looksBeforeItWrites, Right.JOINED, "A long pause before INSERT INTO orders", "Use joined mode"),
        ASK_IF_LOST(
                Till::asksWhetherItIsLostBeforeItCommits,
                Right.JOINED,
                "A long pause before the commit",
                "Use joined mode"),
        PLAIN_STEP(Till::commitsInAPlainStep, Right.STEP_IN, "A crash before storing a step", "reservation.stepIn"),
        SECOND_CONNECTION(
                Till::booksOnASecondConnection,
                Right.ONE_CONNECTION,
                "A crash after UPDATE ledger",
                "the connection that the guard has joined"),
        UNIQUE_INDEX(Till::reliesOnAUniqueIndex, Right.JOINED, "A crash after INSERT INTO ledger", "trips over"),
        ID_FROM_OUTSIDE(
                Till::answersWithAnIdFromOutside, Right.COMPLETE_IN, "A retry with no fault", "what the guard returns"),
        TIME_IN_FINGERPRINT(
                Till::fingerprintsTheTime, Right.COMPLETE_IN, "A retry with no fault", "from the request alone"),
        EARLY_ACK(
                Till::acknowledgesWhatIsInProgress,
                Right.DEDUPLICATOR,
                "A crash after the claim",
                "Tell the caller to retry");

        final World.Handler handler;
        final Right corrected;
        final String schedule;
        final String remedy;

        Wrong(World.Handler handler, Right corrected, String schedule, String remedy) {
            this.handler = handler;
            this.corrected = corrected;
            this.schedule = schedule;
            this.remedy = remedy;
        }
    }

    private static World world;

    @Parameter
    Database server;

    @BeforeParameterizedClassInvocation
    static void open(Database server) {
        world = new World(server);
    }

    @AfterParameterizedClassInvocation
    static void close() {
        world.close();
    }

    @ParameterizedTest
    @EnumSource
    void aWrongHandlerIsCaught(Wrong wrong) {
        CrashCheck.Report report = world.check(wrong.handler).build().run();

        assertThat(report.failures()).as("%s", report).anyMatch(schedule -> schedule.startsWith(wrong.schedule));
        assertThat(report.toString())
                .containsPattern("\\d\\. Node A .* \\(Till.java:\\d+\\)|after the claim \\(Till.java:\\d+\\)")
                .contains(wrong.remedy);
        assertThat(world.pool.getHikariPoolMXBean().getActiveConnections()).isZero();
    }

    @ParameterizedTest
    @EnumSource
    void itsCorrectedFormPasses(Right right) {
        assertThat(Wrong.values()).anyMatch(wrong -> wrong.corrected == right);

        assertThat(world.check(right.handler).build().run().toString()).matches("(?s)All \\d\\d schedules pass.*");
    }
}
