package dev.onceguard.webflux.internal.response;

import dev.onceguard.http.Refusal;
import java.util.function.Function;
import java.util.function.Supplier;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.core.publisher.Sinks;

/**
 * Joins the server's subscription, which ends when the client goes, to work that does not. The server's response is touched only
 * inside that subscription, so work that outlives it cannot spoil what a filter further out sends after a timeout.
 */
public final class Client {
    @SuppressWarnings("ArrayRecordComponent") // It is never compared.
    private record Chunk(byte[] bytes, Sinks.Empty<Void> taken) {}

    private final Sinks.One<Supplier<Mono<Void>>> answer = Sinks.one();
    private final Sinks.Empty<Void> gone = Sinks.empty();

    /** Holds one at most, since the next waits until it is taken. That may be before this one's call has returned. */
    private final Sinks.Many<Chunk> chunks = Sinks.unsafe().many().unicast().onBackpressureBuffer();

    /** What the server subscribes to. */
    public Mono<Void> await() {
        return answer.asMono().flatMap(Supplier::get).doOnCancel(this::leave);
    }

    /** Only the first answer counts. Returns whether this is it. */
    public boolean answer(Supplier<Mono<Void>> send) {
        return answer.tryEmitValue(send).isSuccess();
    }

    public void fail(Throwable error) {
        if (!answer(() -> Mono.error(error))) {
            // The one way to break a response off. No handler can answer in its place any more.
            var unused = chunks.tryEmitError(
                    error instanceof Refusal ? new IllegalStateException(error.getMessage(), error) : error);
        }
    }

    /** Completes when nobody takes the answer any more. */
    public Mono<Void> gone() {
        return gone.asMono();
    }

    /** Answers with whatever is {@linkplain #send sent} from now on. */
    void stream(Function<Flux<byte[]>, Mono<Void>> write) {
        Flux<byte[]> bytes = chunks.asFlux().map(chunk -> {
            var unused = chunk.taken().tryEmitEmpty();
            return chunk.bytes();
        });
        answer(() -> Mono.defer(() -> write.apply(bytes)).doFinally(signal -> leave()));
    }

    Mono<Void> send(byte[] bytes) {
        Chunk chunk = new Chunk(bytes, Sinks.empty());
        return Mono.firstWithSignal(gone(), Mono.defer(() -> {
            var unused = chunks.tryEmitNext(chunk);
            return chunk.taken().asMono();
        }));
    }

    void endStream() {
        var unused = chunks.tryEmitComplete();
    }

    private void leave() {
        var unused = gone.tryEmitEmpty();
    }
}
