package dev.onceguard.webflux.internal.request;

import dev.onceguard.PayloadFingerprint;
import dev.onceguard.http.HttpRules;
import dev.onceguard.http.Refusal;
import dev.onceguard.http.RequestFingerprint;
import dev.onceguard.http.internal.body.BodyReader;
import dev.onceguard.http.internal.body.Spool;
import dev.onceguard.http.internal.body.WorkingMemory;
import dev.onceguard.webflux.internal.Buffers;
import dev.onceguard.webflux.internal.Threads;
import java.nio.file.Path;
import java.util.concurrent.Callable;
import org.springframework.core.io.buffer.DataBuffer;
import org.springframework.core.io.buffer.DataBufferUtils;
import org.springframework.core.io.buffer.DefaultDataBufferFactory;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/** A request's body in a {@link Spool}. Only a small one is touched on an event loop, since any other may be in a file. */
final class Body {
    private static final int CHUNK = 32 << 10;

    private final HttpRules rules;
    private final Spool content;
    private final BodyReader reader;
    private volatile long received;
    private boolean closed;

    Body(HttpRules rules, long announced) {
        this.rules = rules;
        this.content =
                new Spool(Spool.SHARED_BUDGET, () -> Path.of(System.getProperty("java.io.tmpdir")), (int) announced);
        this.reader = new BodyReader(rules, content);
    }

    Mono<Void> fill(Flux<DataBuffer> source) {
        return Buffers.drain(source)
                .concatMap(this::take)
                .then(Mono.fromCallable(this::check))
                .then();
    }

    @SuppressWarnings("NonAtomicVolatileUpdate") // One chunk comes at a time.
    private Mono<Body> take(byte[] chunk) {
        received += chunk.length;
        try {
            rules.checkSize(received);
        } catch (Refusal tooLarge) {
            return Mono.error(tooLarge);
        }
        return call(() -> append(chunk));
    }

    /** A cancel may have closed the spool while this waited for its thread. */
    private synchronized Body append(byte[] chunk) {
        if (!closed) {
            reader.write(chunk, 0, chunk.length);
        }
        return this;
    }

    private Body check() throws Refusal {
        reader.check();
        return this;
    }

    boolean isEmpty() {
        return received == 0;
    }

    /** Each subscriber gets all of it. */
    Flux<DataBuffer> open() {
        Flux<DataBuffer> buffers = DataBufferUtils.readInputStream(
                content::open, DefaultDataBufferFactory.sharedInstance, (int) Math.min(received + 1, CHUNK));
        return isSmall() ? buffers : Threads.onBodyThread(buffers);
    }

    Mono<PayloadFingerprint> fingerprint(RequestFingerprint head) {
        return call(() -> {
            if (isSmall()) {
                return head.with(content.toArray());
            } else if (head.streams()) {
                return head.with(content.open());
            }
            try (WorkingMemory.Turn turn = WorkingMemory.SHARED.turnFor(content.size())) {
                turn.await();
                turn.refuseIfMissed();
                return head.with(content.toArray());
            }
        });
    }

    Mono<Void> close() {
        return call(this::closeNow).then();
    }

    private synchronized Body closeNow() {
        closed = true;
        content.close();
        return this;
    }

    private <T> Mono<T> call(Callable<T> step) {
        return isSmall() ? Mono.fromCallable(step) : Threads.onBodyThread(step);
    }

    private boolean isSmall() {
        return received <= Spool.SMALL;
    }
}
