package dev.onceguard.webflux.internal.request;

import dev.onceguard.http.HttpRules;
import dev.onceguard.http.internal.format.ContentTypes;
import dev.onceguard.internal.Log;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.DirectFieldAccessor;
import org.springframework.context.ApplicationContext;
import org.springframework.core.io.buffer.DataBuffer;
import org.springframework.http.HttpHeaders;
import org.springframework.http.codec.ServerCodecConfigurer;
import org.springframework.http.codec.multipart.Part;
import org.springframework.http.server.reactive.ServerHttpRequest;
import org.springframework.http.server.reactive.ServerHttpRequestDecorator;
import org.springframework.util.MultiValueMap;
import org.springframework.util.function.SingletonSupplier;
import org.springframework.web.server.ServerWebExchange;
import org.springframework.web.server.ServerWebExchangeDecorator;
import org.springframework.web.server.adapter.DefaultServerWebExchange;
import org.springframework.web.server.adapter.WebHttpHandlerBuilder;
import org.springframework.web.server.i18n.AcceptHeaderLocaleContextResolver;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/** An exchange whose body was read already, and can be read any number of times. It is freed when its last user is done. */
public final class BufferedExchange extends ServerWebExchangeDecorator {
    private static final Supplier<ServerCodecConfigurer> DEFAULT_CODECS =
            SingletonSupplier.of(ServerCodecConfigurer::create);

    final Body body;

    /** What an empty body means. A server gives one to a second reader, and does not say so. */
    final boolean mayHaveLostBody;

    private final ServerHttpRequest request;
    private final AtomicInteger users = new AtomicInteger(1);

    /** The server's exchange would parse a form from its own request, whose body is gone. */
    private @Nullable ServerWebExchange parser;

    private BufferedExchange(ServerWebExchange exchange, Body body) {
        super(exchange);
        this.body = body;
        HttpHeaders headers = exchange.getRequest().getHeaders();
        this.mayHaveLostBody = headers.getContentLength() > 0
                || (headers.getFirst(HttpHeaders.TRANSFER_ENCODING) != null && !isUnread(exchange.getRequest()));
        this.request = new ServerHttpRequestDecorator(exchange.getRequest()) {
            @Override
            public Flux<DataBuffer> getBody() {
                return body.open();
            }
        };
    }

    /** Fails with a {@link Refusal} if the body is too large, or finds no room. */
    public static Mono<Void> read(
            ServerWebExchange exchange, HttpRules rules, Function<BufferedExchange, Mono<Void>> user) {
        ServerHttpRequest request = exchange.getRequest();
        return Mono.using(
                () -> {
                    long announced = request.getHeaders().getContentLength();
                    rules.checkSize(announced);
                    return new BufferedExchange(exchange, new Body(rules, announced));
                },
                buffered -> buffered.fill().then(Mono.defer(() -> user.apply(buffered))),
                BufferedExchange::release);
    }

    /** Reactor Netty knows, but has no method that tells. With any other server, or a changed field, the answer is the safe one. */
    private static boolean isUnread(ServerHttpRequest request) {
        try {
            Object netty = ServerHttpRequestDecorator.getNativeRequest(request);
            return Boolean.FALSE.equals(new DirectFieldAccessor(netty).getPropertyValue("inbound.subscribedOnce"));
        } catch (RuntimeException unknown) {
            return false;
        }
    }

    /** A parser of uploads stops before the body's end, and then Reactor Netty rejects any other reader. */
    private Mono<Void> fill() {
        ServerHttpRequest raw = getDelegate().getRequest();
        boolean upload = ContentTypes.startsWith(raw.getHeaders().getFirst(HttpHeaders.CONTENT_TYPE), "multipart/");
        return body.fill(raw.getBody())
                .onErrorResume(
                        error -> upload && error instanceof IllegalStateException && body.isEmpty(),
                        error -> super.getMultipartData()
                                .flatMap(parsed -> parsed.isEmpty() ? Mono.error(error) : Mono.empty()));
    }

    /** Adds a user, unless the last one has just gone. */
    public boolean retain() {
        return users.getAndUpdate(count -> count == 0 ? 0 : count + 1) > 0;
    }

    public synchronized void release() {
        if (users.decrementAndGet() == 0) {
            Mono.whenDelayError(body.close(), parser == null ? Mono.empty() : parser.cleanupMultipart())
                    .subscribe(null, e -> Log.write(System.Logger.Level.WARNING, "A body could not be freed", e));
        }
    }

    @Override
    public ServerHttpRequest getRequest() {
        return request;
    }

    @Override
    public Mono<MultiValueMap<String, String>> getFormData() {
        return body.isEmpty() ? super.getFormData() : parser().getFormData();
    }

    @Override
    public Mono<MultiValueMap<String, Part>> getMultipartData() {
        return body.isEmpty() ? super.getMultipartData() : parser().getMultipartData();
    }

    private synchronized ServerWebExchange parser() {
        if (parser == null) {
            parser = new DefaultServerWebExchange(
                    request, getResponse(), unused -> Mono.empty(), codecs(), new AcceptHeaderLocaleContextResolver());
        }
        return parser;
    }

    /** The application's, with its limits and its directory for uploads. */
    private ServerCodecConfigurer codecs() {
        ApplicationContext context = getApplicationContext();
        String name = WebHttpHandlerBuilder.SERVER_CODEC_CONFIGURER_BEAN_NAME;
        return context != null && context.containsBean(name)
                ? context.getBean(name, ServerCodecConfigurer.class)
                : DEFAULT_CODECS.get();
    }
}
