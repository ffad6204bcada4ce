package dev.onceguard.testkit;

import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CyclicBarrier;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;

/** Lets calls go at the same moment, each on its own thread. */
final class Race {

    private Race() {}

    /** Returns the answers in the order of the calls. */
    static <T> List<T> of(List<Supplier<T>> calls) throws Exception {
        CyclicBarrier start = new CyclicBarrier(calls.size());
        ExecutorService threads = Executors.newFixedThreadPool(calls.size());
        try {
            List<Future<T>> pending = new ArrayList<>();
            for (Supplier<T> call : calls) {
                pending.add(threads.submit(() -> {
                    start.await();
                    return call.get();
                }));
            }
            List<T> answers = new ArrayList<>();
            for (Future<T> answer : pending) {
                answers.add(answer.get(2, TimeUnit.MINUTES));
            }
            return answers;
        } finally {
            threads.shutdownNow();
        }
    }

    /** Races two different calls, and returns their answers as text. */
    static String between(Supplier<Object> first, Supplier<Object> second) throws Exception {
        List<Object> answers = of(List.of(first, second));
        return answers.get(0) + " and " + answers.get(1);
    }
}
