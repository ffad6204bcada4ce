package dev.onceguard.systemtests.faults;

import static org.assertj.core.api.Assertions.assertThat;

import dev.onceguard.systemtests.faults.FaultRun.Fault;
import dev.onceguard.testservers.Database;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.api.parallel.Isolated;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Short by default. docs/testing.md has the command for a long run. */
@Isolated
@Timeout(value = 1, unit = TimeUnit.HOURS)
class FaultRunTest {

    private static final int FAULTS = Integer.getInteger("faults", 6);
    private static final int CALLS = Integer.getInteger("calls", 10_000);
    private static final long SEED = Long.getLong("seed", 1);

    @TempDir
    Path folder;

    @ParameterizedTest
    @EnumSource(names = {"MYSQL_9", "POSTGRES"})
    void everyPromiseHolds(Database database) throws Exception {
        long start = System.nanoTime();
        try (FaultRun run = new FaultRun(database, SEED, true, folder)) {
            int callsBetween = CALLS / (FAULTS + 1) + 1;
            for (Fault fault : run.schedule(FAULTS)) {
                run.awaitCalls(callsBetween);
                run.inject(fault);
            }
            run.awaitCalls(callsBetween);

            List<String> violations = run.violations();

            History history = run.history;
            System.out.printf(
                    "%s, seed %d: %d faults in %d s, %d calls of %d keys, %d runs, %d violations, %s%n",
                    database,
                    SEED,
                    FAULTS,
                    Duration.ofNanos(System.nanoTime() - start).toSeconds(),
                    history.calls(),
                    history.keys().size(),
                    history.executions(),
                    violations.size(),
                    history.outcomes);
            assertThat(violations.stream().limit(10)).isEmpty();
            assertThat(history.calls()).isGreaterThanOrEqualTo(CALLS);
        }
    }

    @Test
    void theCheckerCatchesAStoreWithoutFencing() throws Exception {
        try (FaultRun run = new FaultRun(Database.POSTGRES, SEED, false, folder)) {
            for (int i = 0; i < 4; i++) {
                run.awaitCalls(5_000);
                run.inject(Fault.PAUSE_A_WORKER);
            }

            assertThat(run.violations())
                    .anyMatch(violation -> violation.startsWith("two answers"))
                    .anyMatch(violation -> violation.startsWith("not exactly one business row"));
        }
    }

    @Test
    void andEachOtherBrokenPromise() {
        History history = new History();
        history.read(List.of(
                "start 0 a 1 10 20",
                "start 0 b 2 30 40",
                "end 0 a 50",
                "answer 0 a true 60",
                "start 0 c 3 2000000000 2000000001",
                "error 0 NullPointerException"));

        assertThat(history.violations(Map.of(0, "d"), Map.of()))
                .map(violation -> violation.split(":", 2)[0])
                .containsExactly(
                        "untyped error",
                        "a recorded answer was lost",
                        "an answer that nothing produced",
                        "a run after the answer was recorded",
                        "two live owners");
    }
}
