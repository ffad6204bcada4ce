package dev.onceguard.benchmarks;

import static java.util.Objects.requireNonNull;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** Runs the suites that {@code -Dsuites} names, or else all, and draws their ratios in target/performance.svg. */
public final class GuardBenchmark {

    private interface Suite {
        void run(Report report) throws Exception;
    }

    private GuardBenchmark() {}

    /** Takes the names of suites, with commas between. */
    public static void main(String[] args) throws Exception {
        Map<String, Suite> suites = new LinkedHashMap<>();
        suites.put("first-runs", MySqlSuite::firstRuns);
        suites.put("default-url", MySqlSuite::driverDefaults);
        suites.put("replays", MySqlSuite::replays);
        suites.put("peers", MySqlSuite::peers);
        suites.put("joined", MySqlSuite::joined);
        suites.put("delayed", MySqlSuite::delayed);
        suites.put("postgres", PostgresSuite::run);
        suites.put("valkey", ValkeySuite::run);
        suites.put("lettuce", LettuceSuite::run);
        suites.put("mongodb", MongoSuite::run);
        suites.put("shop", ShopSuite::run);
        suites.put("large-table", LargeTableSuite::run);
        suites.put("in-memory", report -> InMemorySuite.run());
        suites.put("valkey-memory", report -> ValkeyMemorySuite.run());
        List<String> chosen = args.length == 0 || args[0].equals("all")
                ? List.copyOf(suites.keySet())
                : List.of(args[0].split(",", -1));
        if (!suites.keySet().containsAll(chosen)) {
            throw new IllegalArgumentException(
                    "The suites are " + suites.keySet() + ", but " + chosen + " were asked for");
        }
        Report report = new Report();
        for (String name : chosen) {
            requireNonNull(suites.get(name)).run(report);
        }
        Files.writeString(
                Files.createDirectories(Path.of("target")).resolve("performance.svg"), Chart.of(report.ratios()));
    }
}
