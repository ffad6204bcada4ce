package dev.onceguard.micrometer;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;

import dev.onceguard.IdempotencyGuard;
import dev.onceguard.IdempotencyKey;
import dev.onceguard.IdempotencyScope;
import dev.onceguard.Operation;
import dev.onceguard.PayloadFingerprint;
import dev.onceguard.ResultCodec;
import dev.onceguard.cache.CaffeineIdempotencyStore;
import dev.onceguard.store.IdempotencyStore;
import io.micrometer.observation.Observation;
import io.micrometer.observation.ObservationHandler;
import io.micrometer.observation.ObservationRegistry;
import io.netty.channel.DefaultEventLoop;
import io.netty.channel.EventLoop;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;

class IdempotencyObservationsTest {

    private static final IdempotencyScope SCOPE = IdempotencyScope.of("caller-s3cret", "pay");
    private static final IdempotencyKey KEY = IdempotencyKey.of("key-s3cret");

    private final ObservationRegistry registry = ObservationRegistry.create();
    private final List<Observation.Context> stopped = new ArrayList<>();
    private final IdempotencyGuard guard;

    IdempotencyObservationsTest() {
        registry.observationConfig().observationHandler(new ObservationHandler<>() {
            @Override
            public boolean supportsContext(Observation.Context context) {
                return true;
            }

            @Override
            public void onStop(Observation.Context context) {
                stopped.add(context);
            }
        });
        IdempotencyStore store = CaffeineIdempotencyStore.create();
        IdempotencyGuard guard = IdempotencyGuard.builder(store)
                .listener(IdempotencyObservations.of(registry))
                .build();
        this.guard = guard;
    }

    @Test
    void aCallStandsBetweenItsCallerAndItsOperation() {
        Observation.createNotStarted("request", registry)
                .observe(() -> run(reservation ->
                        Observation.createNotStarted("charge", registry).observe(() -> "paid")));

        assertThat(stopped)
                .map(each -> each.getName() + " in "
                        + (each.getParentObservation() == null
                                ? "nothing"
                                : each.getParentObservation().getContextView().getName()))
                .containsExactly("charge in onceguard.call", "onceguard.call in request", "request in nothing");
        assertThat(registry.getCurrentObservation()).isNull();
    }

    @Test
    @SuppressWarnings("FutureReturnValueIgnored") // Both futures are awaited.
    void aCallThatLeavesAnEventLoopKeepsItsParent() throws Exception {
        EventLoop loop = new DefaultEventLoop();
        Observation request = Observation.start("request", registry);
        try {
            loop.submit(() -> request.scoped(() -> guard.runAsync(
                            SCOPE,
                            KEY,
                            PayloadFingerprint.of("10"),
                            ResultCodec.string(),
                            reservation -> CompletableFuture.completedFuture("paid"))))
                    .get()
                    .join();
        } finally {
            var unused = loop.shutdownGracefully();
        }

        assertThat(stopped).map(Observation.Context::getParentObservation).containsExactly(request);
    }

    @Test
    void eachCallHasItsOutcomeAndTheRecordsIdAndNoSecret() {
        assertThatIllegalStateException()
                .isThrownBy(() -> run(reservation -> {
                    throw new IllegalStateException("card s3cret");
                }));
        run(reservation -> "receipt s3cret");
        run(reservation -> "again");

        assertThat(stopped)
                .map(each -> each.getLowCardinalityKeyValue("outcome").getValue() + " "
                        + each.getHighCardinalityKeyValue("onceguard.attempt").getValue())
                .containsExactly("failed 1", "executed 2", "replayed 0");
        assertThat(stopped)
                .allMatch(each -> guard.findById(
                                each.getHighCardinalityKeyValue("onceguard.id").getValue())
                        .isPresent())
                .noneMatch(each -> each.toString().contains("s3cret"));
    }

    private String run(Operation<String, RuntimeException> operation) {
        return guard.run(SCOPE, KEY, PayloadFingerprint.none(), ResultCodec.string(), operation)
                .value();
    }
}
