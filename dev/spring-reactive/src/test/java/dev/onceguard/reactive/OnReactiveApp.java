package dev.onceguard.reactive;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.UUID;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.AfterEach;
import reactor.core.publisher.Mono;

/** A key of its own for each test, and the rules that every test has to keep. */
abstract class OnReactiveApp {

    final Desk desk = ReactiveApp.bean(Desk.class);
    final Ledger ledger = ReactiveApp.bean(Ledger.class);
    final String key = UUID.randomUUID().toString();
    final AtomicInteger runs = new AtomicInteger();
    private final List<String> threads = new CopyOnWriteArrayList<>();

    /** Counts a run, from 1. */
    int run() {
        noteThread();
        return runs.incrementAndGet();
    }

    <T> T get(Mono<T> mono) {
        return ReactiveApp.get(mono.doOnEach(signal -> noteThread()));
    }

    static <T> Mono<T> failure() {
        return Mono.error(new ArithmeticException("The method's own"));
    }

    private void noteThread() {
        threads.add(Thread.currentThread().getName());
    }

    @AfterEach
    void noEventLoopWasBlockedAndNoThreadOfTheGuardRanOurCode() {
        List<String> blocked = List.copyOf(ReactiveApp.BLOCKED_LOOPS);
        ReactiveApp.BLOCKED_LOOPS.clear();
        assertThat(blocked).isEmpty();
        assertThat(threads).noneMatch(name -> name.startsWith("onceguard"));
    }
}
