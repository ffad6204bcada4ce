package dev.onceguard;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

class SpanTest extends GuardFixture {

    private final List<String> trace = new CopyOnWriteArrayList<>();
    private boolean broken;

    @BeforeEach
    void listen() {
        configure(settings -> settings.listener(new IdempotencyListener() {
            @Override
            public void onEvent(IdempotencyEvent event) {}

            @Override
            public Span onCall(IdempotencyScope scope, String id) {
                trace.add("start");
                return new Span() {
                    @Override
                    public Runnable enter() {
                        note("enter");
                        return () -> note("leave");
                    }

                    @Override
                    public void end(IdempotencyEvent event) {
                        note(event.id().equals(id) ? event.kind().name() : "another's event");
                    }
                };
            }
        }));
    }

    private void note(String what) {
        trace.add(what);
        if (broken) {
            throw new IllegalStateException("A broken tracer");
        }
    }

    @Test
    void aSpanIsEnteredOnlyAroundAnOperation() {
        run(reservation -> "ran " + trace.add("operation"));
        retry();

        assertThat(trace).containsExactly("start", "enter", "operation", "leave", "EXECUTED", "start", "REPLAYED");
    }

    @Test
    void aCallThatWaitsHasOneSpan() {
        configure(settings -> settings.waitForResult(Duration.ofSeconds(1)));
        var unused = beginElsewhere();

        var answer = guard.runAsync(SCOPE, KEY, PAYLOAD, TEXT, reservation -> CompletableFuture.completedFuture(""));
        time.pass(Duration.ofSeconds(2));

        assertThat(answer).isCompletedExceptionally();
        assertThat(trace).containsExactly("start", "IN_PROGRESS");
    }

    @Test
    void eachKeyOfABatchHasItsOwn() {
        guard.failAll(reserve(2));

        assertThat(trace).containsExactly("start", "start", "FAILED", "FAILED");
    }

    @Test
    void aSpanThatThrowsChangesNothing() {
        broken = true;

        assertThat(retry().recorded()).isTrue();
        assertThat(trace).containsExactly("start", "enter", "EXECUTED");
    }
}
