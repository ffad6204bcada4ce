package dev.onceguard;

import static dev.onceguard.IdempotencyEvent.Kind.EXECUTED;
import static dev.onceguard.IdempotencyEvent.Kind.FAILED;
import static dev.onceguard.IdempotencyEvent.Kind.MISMATCH;
import static dev.onceguard.IdempotencyEvent.Kind.REPLAYED;
import static dev.onceguard.IdempotencyEvent.Kind.RESULT_DROPPED;
import static dev.onceguard.IdempotencyEvent.Kind.RESULT_UNAVAILABLE;
import static java.time.Duration.ofMillis;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.Test;

class RunTest extends GuardFixture {

    @Test
    void firstRunIsStoredAndRetriesReplayIt() {
        assertThat(retry())
                .returns("attempt 1", Run::value)
                .returns(false, Run::replayed)
                .returns(true, Run::recorded);
        assertThat(run(reservation -> "other"))
                .returns("attempt 1", Run::value)
                .returns(true, Run::replayed)
                .returns(true, Run::recorded);
        assertThat(store.calls).containsExactly("claim", "complete", "claim");
        assertThat(kinds()).containsExactly(EXECUTED, REPLAYED);
        assertThat(events).extracting(IdempotencyEvent::attempt).containsExactly(1, 0);
        assertThat(events.get(0).scope()).isEqualTo(SCOPE);
    }

    @Test
    void emptyAnswersReplay() {
        for (String value : new String[] {null, "null", ""}) {
            run(reservation -> value);
            assertThat(retry().value()).isEqualTo(value);
            guard.forget(SCOPE, KEY);
        }
        AtomicInteger runs = new AtomicInteger();
        StoredResponse noContent = StoredResponse.of(204, Map.of(), new byte[0]);
        for (boolean replayed : List.of(false, true)) {
            assertThat(guard.runVoid(SCOPE, KEY, PAYLOAD, reservation -> runs.incrementAndGet())
                            .replayed())
                    .isEqualTo(replayed);
            assertThat(guard.run(SCOPE, IdempotencyKey.of("b"), PAYLOAD, reservation -> noContent))
                    .returns(noContent, Run::value)
                    .returns(replayed, Run::replayed);
        }
        assertThat(runs).hasValue(1);
    }

    @Test
    void anotherPayloadIsRefusedDuringAndAfterTheRun() {
        ThrowingCallable other = () -> guard.runVoid(SCOPE, KEY, PayloadFingerprint.of("amount=99"), reservation -> {});
        run(reservation -> {
            assertThatThrownBy(other).isInstanceOf(PayloadMismatchException.class);
            return "a";
        });
        assertThatThrownBy(other).isInstanceOf(PayloadMismatchException.class);
        assertThat(retry().value()).isEqualTo("a");
        assertThat(kinds()).containsExactly(MISMATCH, EXECUTED, MISMATCH, REPLAYED);
    }

    @Test
    void whatTheOperationThrowsReachesTheCallerAndFreesTheKey() {
        var checked = new IOException();
        var error = new StackOverflowError();
        assertThatThrownBy(() -> run(reservation -> {
                    throw checked;
                }))
                .isSameAs(checked);
        assertThatThrownBy(() -> run(reservation -> {
                    throw error;
                }))
                .isSameAs(error);
        assertThat(retry().value()).isEqualTo("attempt 3");
        assertThat(kinds()).containsExactly(FAILED, FAILED, EXECUTED);
    }

    @Test
    void runEndsItsOwnReservation() {
        assertThat(run(reservation -> {
                            assertThatThrownBy(() -> reservation.close()).isInstanceOf(IllegalStateException.class);
                            assertThatThrownBy(() -> guard.fail(reservation)).isInstanceOf(IllegalStateException.class);
                            assertThatThrownBy(() -> guard.complete(reservation, TEXT, "b"))
                                    .isInstanceOf(IllegalStateException.class);
                            return "a";
                        })
                        .recorded())
                .isTrue();
    }

    @Test
    void resultOverOneMebibyteReachesOnlyItsFirstCaller() {
        String largest = "a".repeat(1 << 20);
        assertThat(run(reservation -> largest).recorded()).isTrue();
        guard.forget(SCOPE, KEY);
        assertThat(run(reservation -> largest + "b"))
                .returns(largest + "b", Run::value)
                .returns(false, Run::recorded);
        assertThatThrownBy(() -> retry()).isInstanceOf(ResultUnavailableException.class);
        assertThat(begin()).isInstanceOf(Outcome.Replay.class);
        assertThat(kinds()).containsExactly(EXECUTED, RESULT_DROPPED, RESULT_UNAVAILABLE, RESULT_UNAVAILABLE);
        assertThat(logged("1048577 bytes is not kept: there is room for 1048576"))
                .isTrue();
    }

    @Test
    void brokenCodecNeverCausesASecondRun() {
        var unreadable = new IOException();
        ResultCodec<String> broken = new ResultCodec<>() {
            @Override
            public byte[] encode(String value) {
                throw new StackOverflowError(value);
            }

            @Override
            public String decode(byte[] bytes) throws IOException {
                throw unreadable;
            }
        };
        assertThat(guard.run(SCOPE, KEY, PAYLOAD, broken, reservation -> "s3cret")
                        .recorded())
                .isFalse();
        assertThat(logged("threw java.lang.StackOverflowError")).isTrue();
        assertThatThrownBy(() -> retry()).isInstanceOf(ResultUnavailableException.class);
        guard.forget(SCOPE, KEY);
        retry();
        assertThatThrownBy(() -> guard.run(SCOPE, KEY, PAYLOAD, broken, reservation -> "b"))
                .isInstanceOf(ResultUnavailableException.class)
                .hasRootCauseMessage(unreadable.getClass().getName());
    }

    @Test
    void interruptNeitherStopsTheRecordingNorIsSwallowed() {
        store.before =
                method -> assertThat(Thread.currentThread().isInterrupted()).isFalse();
        assertThatThrownBy(() -> run(reservation -> {
                    Thread.currentThread().interrupt();
                    throw new IOException();
                }))
                .isInstanceOf(IOException.class);
        assertThat(Thread.interrupted()).isTrue();
        Run<String> run = run(reservation -> {
            Thread.currentThread().interrupt();
            return "a";
        });
        assertThat(Thread.interrupted()).isTrue();
        assertThat(run.recorded()).isTrue();
    }

    @Test
    void throwingListenerChangesNothing() {
        configure(b -> b.listener(event -> {
                    throw new AssertionError();
                })
                .listener(events::add));
        assertThat(run(reservation -> {
                            time.pass(ofMillis(5));
                            return "a";
                        })
                        .recorded())
                .isTrue();
        assertThat(events.get(0).duration()).isEqualTo(ofMillis(5));
        assertThat(kinds()).containsExactly(EXECUTED, EXECUTED);
        assertThat(logged(" threw")).isTrue();
    }

    @Test
    void usingKeepsTheSettingsOnAnotherStore() {
        configure(b -> b.retention(ofSeconds(7)));
        guard = guard.using(new MapStore());
        retry();
        assertThat(found().expiresAt()).isEqualTo(Instant.ofEpochSecond(7));
        assertThat(store.calls).isEmpty();
        assertThat(kinds()).containsExactly(EXECUTED);
    }
}
