package dev.onceguard.systemtests.faults;

import static org.assertj.core.api.Assertions.assertThat;

import dev.onceguard.testservers.Database;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.TimeUnit;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.api.parallel.Isolated;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Short by default. docs/fault-run.md has the command for a long run. */
@Isolated
@Timeout(value = 1, unit = TimeUnit.HOURS)
class FaultRunTest {

    private static final List<Fault> KINDS = System.getProperty("kinds") == null
            ? List.of(Fault.values())
            : Stream.of(System.getProperty("kinds").split(",", -1))
                    .map(Fault::valueOf)
                    .toList();
    private static final int FAULTS = Integer.getInteger("faults", KINDS.size());
    private static final long SEED = Long.getLong("seed", 1);

    @TempDir
    Path folder;

    static Stream<String> stores() {
        return Stream.of(System.getProperty("stores", "MYSQL_9,POSTGRES,VALKEY").split(",", -1));
    }

    @ParameterizedTest
    @MethodSource("stores")
    void everyPromiseHolds(String store) throws Exception {
        long start = System.nanoTime();
        try (Server server = start(store);
                FaultRun run = new FaultRun(server, SEED, true, folder)) {
            run.inject(KINDS, FAULTS);

            List<String> violations = run.violations();

            History history = run.history;
            System.out.printf(
                    "%s, seed %d: %d faults in %d s, %d calls of %d keys, %d runs, %d of them longer than a lease,"
                            + " %d violations %s, excuses %s, outcomes %s%n",
                    store,
                    SEED,
                    FAULTS,
                    Duration.ofNanos(System.nanoTime() - start).toSeconds(),
                    history.calls(),
                    history.keys().size(),
                    history.executions(),
                    history.longExecutions(),
                    violations.size(),
                    countByKind(violations),
                    history.excuses,
                    history.outcomes);
            assertThat(violations.stream().limit(10)).isEmpty();
            assertThat(history.longExecutions()).isPositive();
        }
    }

    @Test
    void theCheckerCatchesAStoreThatNeitherFencesNorRenews() throws Exception {
        try (Server server = start("POSTGRES");
                FaultRun run = new FaultRun(server, SEED, false, folder)) {
            run.inject(List.of(Fault.BURST), 3);

            assertThat(countByKind(run.violations()))
                    .containsKeys(
                            "two answers", "not exactly one business row", "a healthy owner's operation ran again");
        }
    }

    private static Server start(String store) throws IOException {
        return store.equals("VALKEY") ? new ValkeyServer() : new DatabaseServer(Database.valueOf(store));
    }

    private static Map<String, Long> countByKind(List<String> violations) {
        return violations.stream()
                .collect(Collectors.groupingBy(
                        violation -> violation.split(":", 2)[0], TreeMap::new, Collectors.counting()));
    }
}
