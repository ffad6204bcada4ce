package dev.onceguard;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.onceguard.store.Claim;
import dev.onceguard.store.ClaimResult;
import dev.onceguard.store.ForwardingIdempotencyStore;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.IntStream;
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
    void aBatchThatFailsEndsTheSpansOfTheKeysThatHadTheirAnswer() {
        Map<IdempotencyKey, PayloadFingerprint> keys = new LinkedHashMap<>();
        IntStream.range(0, 501).forEach(i -> keys.put(IdempotencyKey.of("k" + i), PAYLOAD));
        var unused = IdempotencyGuard.of(map, time).begin(SCOPE, IdempotencyKey.of("k0"), PAYLOAD);
        IdempotencyGuard failingLate = guard.using(new ForwardingIdempotencyStore(map) {
            @Override
            public ClaimResult claim(Claim claim) {
                if (claim.id().equals(SCOPE.idOf(IdempotencyKey.of("k500")))) {
                    throw new IllegalStateException("down");
                }
                return super.claim(claim);
            }
        });

        assertThatThrownBy(() -> failingLate.beginAll(SCOPE, keys)).isInstanceOf(StoreUnavailableException.class);

        assertThat(trace).filteredOn(entry -> !entry.equals("start")).hasSize(501);
    }

    @Test
    void aCallThatEndsWithNoEventStillEndsItsSpan() {
        IdempotencyGuard unlinked = guard.using(new ForwardingIdempotencyStore(map) {
            @Override
            public ClaimResult claim(Claim claim) {
                throw new NoClassDefFoundError("a driver");
            }
        });

        assertThatThrownBy(() -> unlinked.begin(SCOPE, KEY, PAYLOAD)).isInstanceOf(NoClassDefFoundError.class);

        assertThat(trace).containsExactly("start", "FAILED");
        assertThat(events).isEmpty();
    }

    @Test
    void aSpanThatThrowsChangesNothing() {
        broken = true;

        assertThat(retry().recorded()).isTrue();
        assertThat(trace).containsExactly("start", "enter", "EXECUTED");
    }
}
