package dev.onceguard.benchmarks;

import java.lang.management.CompilationMXBean;
import java.lang.management.ManagementFactory;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.stream.DoubleStream;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import java.util.stream.Stream;

/** Measures Onceguard beside its rivals, and prints each comparison as a row of a Markdown table. */
final class Report {

    /** For a comparison that has no target. */
    static final double NONE = Double.NaN;

    /** Onceguard's rate over that of its fastest rival, in the median round. */
    record Ratio(String work, String rival, double median, double target) {}

    private static final int ROUNDS = Integer.getInteger("rounds", 7);
    private static final Duration TURN = Duration.ofSeconds(1);
    private static final int FEWEST_WARM_UP_TURNS = 2;
    private static final int MOST_WARM_UP_TURNS = 20;
    private static final long QUIET_COMPILER_MILLIS = 50;

    private static final class Score {
        final Variant variant;
        final double[] rates = new double[ROUNDS];
        final LongStream.Builder latencies = LongStream.builder();

        Score(Variant variant) {
            this.variant = variant;
        }

        double rate() {
            return DoubleStream.of(rates).sorted().toArray()[ROUNDS / 2];
        }

        String cells() {
            long[] sorted = latencies.build().sorted().toArray();
            return String.format(
                    Locale.ROOT,
                    "%,.0f | %.2f / %.2f",
                    rate(),
                    sorted[sorted.length / 2] / 1e6,
                    sorted[(int) (sorted.length * 0.99)] / 1e6);
        }
    }

    private final List<Ratio> ratios = new ArrayList<>();

    Report() {
        System.out.println(
                "| Work | Against | Ratio (range) | Target | Our keys/s | p50 / p99 ms | Its keys/s | p50 / p99 ms |");
        System.out.println("|---|---|--:|--:|--:|--:|--:|--:|");
    }

    List<Ratio> ratios() {
        return ratios;
    }

    /** The variants take turns, and each round starts with another, so that a slow spell of the machine hits them all. */
    void compare(String work, int threads, double target, Variant ours, Variant... rivals) throws Exception {
        List<Score> scores = Stream.concat(Stream.of(ours), Stream.of(rivals))
                .map(Score::new)
                .toList();
        for (Score score : scores) {
            warmUp(score.variant, threads);
        }
        for (int round = 0; round < ROUNDS; round++) {
            for (int turn = 0; turn < scores.size(); turn++) {
                Score score = scores.get((round + turn) % scores.size());
                score.rates[round] = Load.run(score.variant, threads, TURN, score.latencies);
            }
        }
        print(work + ", " + threads + (threads == 1 ? " thread" : " threads"), target, scores);
    }

    /** Until the JIT compiler has all but finished, since it would take one of two cores from the variant that is measured. */
    static void warmUp(Variant variant, int threads) throws Exception {
        CompilationMXBean compiler = ManagementFactory.getCompilationMXBean();
        for (int turn = 0, quiet = 0; turn < MOST_WARM_UP_TURNS && quiet < FEWEST_WARM_UP_TURNS; turn++) {
            long before = compiler.getTotalCompilationTime();
            Load.run(variant, threads, TURN, LongStream.builder());
            quiet = compiler.getTotalCompilationTime() - before < QUIET_COMPILER_MILLIS ? quiet + 1 : 0;
        }
    }

    private void print(String work, double target, List<Score> scores) {
        Score ours = scores.get(0);
        String ourCells = ours.cells();
        List<Score> rivals = scores.stream()
                .skip(1)
                .sorted(Comparator.comparing(Score::rate).reversed())
                .toList();
        for (int i = 0; i < rivals.size(); i++) {
            Score rival = rivals.get(i);
            double[] byRound = IntStream.range(0, ROUNDS)
                    .mapToDouble(round -> ours.rates[round] / rival.rates[round])
                    .sorted()
                    .toArray();
            Ratio ratio = new Ratio(work, rival.variant.name(), byRound[ROUNDS / 2], i == 0 ? target : NONE);
            if (i == 0) {
                ratios.add(ratio);
            }
            System.out.printf(
                    Locale.ROOT,
                    "| %s | %s | **%.2f×** (%.2f–%.2f) | %s | %s | %s |%n",
                    work,
                    ratio.rival(),
                    ratio.median(),
                    byRound[0],
                    byRound[ROUNDS - 1],
                    Double.isNaN(ratio.target()) ? "" : target + "×" + (ratio.median() < target ? ", missed" : ""),
                    ourCells,
                    rival.cells());
        }
    }
}
