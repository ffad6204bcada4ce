package dev.onceguard.webflux.internal.response;

import static java.util.Objects.requireNonNullElse;

import dev.onceguard.StoredResponse;
import dev.onceguard.http.StoragePolicy;
import dev.onceguard.http.internal.format.ContentTypes;
import dev.onceguard.webflux.internal.Buffers;
import dev.onceguard.webflux.internal.Threads;
import java.io.ByteArrayOutputStream;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import org.reactivestreams.Publisher;
import org.springframework.core.io.FileSystemResource;
import org.springframework.core.io.buffer.DataBuffer;
import org.springframework.core.io.buffer.DataBufferUtils;
import org.springframework.core.io.buffer.DefaultDataBufferFactory;
import org.springframework.http.HttpHeaders;
import org.springframework.http.HttpStatus;
import org.springframework.http.ZeroCopyHttpOutputMessage;
import org.springframework.http.server.reactive.AbstractServerHttpResponse;
import org.springframework.http.server.reactive.ServerHttpResponse;
import org.springframework.http.server.reactive.ServerHttpResponseDecorator;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.core.publisher.Sinks;

/**
 * The response that the application writes to. It keeps all of an answer until that is stored. One that is flushed, or is too large to
 * store, goes out as it comes, all but its end.
 */
public final class HeldResponse extends AbstractServerHttpResponse implements ZeroCopyHttpOutputMessage {
    private static final int FILE_CHUNK = 32 << 10;

    private final ServerHttpResponse target;
    private final Client client;
    private final int limit;
    private final Map<String, List<String>> outerHeaders;

    /** One byte over the limit is enough for the guard to drop the result, and to report that. */
    private final ByteArrayOutputStream copy = new ByteArrayOutputStream(0);

    private final ByteArrayOutputStream unsent = new ByteArrayOutputStream(0);
    private final Sinks.Empty<Void> endless = Sinks.empty();
    private long written;
    private boolean streaming;
    private boolean leftOpen;
    private volatile boolean halfWritten;
    private volatile @Nullable Throwable bodyFailure;

    public HeldResponse(ServerHttpResponse target, Client client, int limit) {
        super(DefaultDataBufferFactory.sharedInstance);
        this.target = target;
        this.client = client;
        this.limit = limit;
        this.outerHeaders = HeaderChanges.copyOf(target.getHeaders());
        HeaderChanges.apply(outerHeaders, getHeaders());
        setStatusCode(target.getStatusCode());
    }

    /** Commits it, if the application has not. Fails if the body broke off, even if the application has swallowed that. */
    public Mono<Void> close() {
        if (halfWritten) {
            return Mono.error(
                    bodyFailure != null ? bodyFailure : new IllegalStateException("The response's body was cancelled"));
        }
        leftOpen = !isCommitted();
        return setComplete();
    }

    public StoredResponse toStored() {
        return StoredResponse.of(status(), headerChanges(), copy.toByteArray());
    }

    public Map<String, List<String>> headerChanges() {
        return HeaderChanges.between(outerHeaders, getHeaders());
    }

    /** Whether the application has got as far as its body. */
    public boolean hasBegun() {
        return halfWritten || written > 0;
    }

    public boolean isStoredBy(StoragePolicy policy) {
        return policy.stores(status(), headerChanges().containsKey(HttpHeaders.RETRY_AFTER));
    }

    private int status() {
        return requireNonNullElse(getStatusCode(), HttpStatus.OK).value();
    }

    /** Whether the client may have some of it. */
    public boolean isStreaming() {
        return streaming;
    }

    /** Lets the client have the rest. */
    public Mono<Void> release() {
        if (streaming) {
            return sendUnsent().doOnSuccess(sent -> client.endStream());
        }
        client.answer(() -> {
            sendHead();
            return leftOpen ? Mono.empty() : Answers.write(unsent.toByteArray(), target);
        });
        return Mono.empty();
    }

    /** Leaves the answer to an exception handler further out, with the headers, cookies and actions that it would have found. */
    public void handOver() {
        HeaderChanges.apply(headerChanges(), target.getHeaders());
        target.getHeaders().clearContentHeaders();
        target.beforeCommit(() -> {
            Map<String, List<String>> before = HeaderChanges.copyOf(getHeaders());
            setStatusCode(target.getStatusCode());
            return setComplete().doOnSuccess(committed -> {
                HeaderChanges.apply(HeaderChanges.between(before, getHeaders()), target.getHeaders());
                sendCookies();
            });
        });
    }

    @Override
    protected Mono<Void> writeWithInternal(Publisher<? extends DataBuffer> body) {
        return take(Buffers.drain(body), false);
    }

    @Override
    protected Mono<Void> writeAndFlushWithInternal(Publisher<? extends Publisher<? extends DataBuffer>> body) {
        return take(Flux.from(body).concatMap(Buffers::drain), true);
    }

    /** A file has to pass through the heap to be stored. */
    @Override
    public Mono<Void> writeWith(Path file, long position, long count) {
        Flux<DataBuffer> content = Flux.defer(
                () -> DataBufferUtils.read(new FileSystemResource(file), position, bufferFactory(), FILE_CHUNK));
        return writeWith(Threads.onBodyThread(DataBufferUtils.takeUntilByteCount(content, count)));
    }

    /** A stream may have no end, so it is cancelled once neither its client nor a retry can get it. */
    private Mono<Void> take(Flux<byte[]> body, boolean flushed) {
        return body.concatMap(chunk -> take(chunk, flushed || isEventStream()))
                .takeUntilOther(endless.asMono().then(client.gone()))
                .then()
                .doFirst(() -> halfWritten = true)
                .doOnSuccess(whole -> halfWritten = false)
                .doOnError(error -> bodyFailure = error);
    }

    private Mono<Void> take(byte[] chunk, boolean flushed) {
        written += chunk.length;
        copy.write(chunk, 0, (int) Math.min(chunk.length, limit + 1L - copy.size()));
        unsent.writeBytes(chunk);
        boolean storable = written <= limit && !isEventStream();
        if (flushed && !storable) {
            var unused = endless.tryEmitEmpty();
        }
        long declared = getHeaders().getContentLength();
        boolean isEnd = declared >= 0 && written >= declared;
        if (isEnd || (storable && !flushed)) {
            return Mono.empty();
        }
        if (!streaming) {
            streaming = true;
            client.stream(bytes -> {
                sendHead();
                Flux<DataBuffer> buffers = bytes.map(target.bufferFactory()::wrap);
                return flushed ? target.writeAndFlushWith(buffers.map(Mono::just)) : target.writeWith(buffers);
            });
        }
        return sendUnsent();
    }

    private Mono<Void> sendUnsent() {
        byte[] bytes = unsent.toByteArray();
        unsent.reset();
        return bytes.length == 0 ? Mono.empty() : client.send(bytes);
    }

    private void sendHead() {
        target.setStatusCode(getStatusCode());
        HeaderChanges.apply(headerChanges(), target.getHeaders());
        sendCookies();
    }

    private void sendCookies() {
        getCookies().values().forEach(cookies -> cookies.forEach(target::addCookie));
    }

    private boolean isEventStream() {
        return ContentTypes.isEventStream(getHeaders().getFirst(HttpHeaders.CONTENT_TYPE));
    }

    @Override
    @SuppressWarnings("TypeParameterUnusedInFormals") // Spring's signature.
    public <T> T getNativeResponse() {
        return ServerHttpResponseDecorator.getNativeResponse(target);
    }

    @Override
    protected void applyStatusCode() {}

    @Override
    protected void applyHeaders() {}

    @Override
    protected void applyCookies() {}
}
