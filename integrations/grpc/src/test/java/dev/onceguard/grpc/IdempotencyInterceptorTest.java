package dev.onceguard.grpc;

import static dev.onceguard.grpc.Schema.message;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import com.google.protobuf.Any;
import com.google.protobuf.DynamicMessage;
import com.google.protobuf.Message;
import com.google.rpc.ErrorInfo;
import com.google.rpc.RetryInfo;
import dev.onceguard.IdempotencyGuard;
import dev.onceguard.IdempotencyScope;
import dev.onceguard.Reservation;
import dev.onceguard.ResultCodec;
import dev.onceguard.cache.CaffeineIdempotencyStore;
import dev.onceguard.internal.concurrent.EventLoops;
import dev.onceguard.store.IdempotencyStore;
import dev.onceguard.testservers.TcpProxy;
import io.grpc.CallOptions;
import io.grpc.ClientCall;
import io.grpc.Context;
import io.grpc.Contexts;
import io.grpc.ForwardingServerCall.SimpleForwardingServerCall;
import io.grpc.ForwardingServerCallListener;
import io.grpc.ManagedChannel;
import io.grpc.Metadata;
import io.grpc.MethodDescriptor;
import io.grpc.MethodDescriptor.MethodType;
import io.grpc.Server;
import io.grpc.ServerCall;
import io.grpc.ServerCallHandler;
import io.grpc.ServerInterceptor;
import io.grpc.ServerInterceptors;
import io.grpc.ServerServiceDefinition;
import io.grpc.Status;
import io.grpc.Status.Code;
import io.grpc.StatusRuntimeException;
import io.grpc.netty.shaded.io.grpc.netty.NettyChannelBuilder;
import io.grpc.netty.shaded.io.grpc.netty.NettyServerBuilder;
import io.grpc.protobuf.ProtoUtils;
import io.grpc.protobuf.StatusProto;
import io.grpc.stub.ServerCallStreamObserver;
import io.grpc.stub.ServerCalls;
import io.grpc.stub.StreamObserver;
import io.grpc.util.TransmitStatusRuntimeExceptionInterceptor;
import java.io.IOException;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.Proxy;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Real clients and servers, over Netty on the loopback address. */
class IdempotencyInterceptorTest {

    private static final Context.Key<String> USER = Context.key("user");
    private static final Context.Key<Context> CLIENTS_CONTEXT = Context.key("client's");

    private static final MethodDescriptor<Message, Message> CHARGE = method("shop.Pay/Charge", MethodType.UNARY);
    private static final MethodDescriptor<Message, Message> REFUND = method("shop.Pay/Refund", MethodType.UNARY);
    private static final MethodDescriptor<Message, Message> GET = method("shop.Pay/GetOrder", MethodType.UNARY);
    private static final MethodDescriptor<Message, Message> QUOTE =
            method("shop.Pay/Quote", MethodType.UNARY).toBuilder().setSafe(true).build();
    private static final MethodDescriptor<Message, Message> WATCH =
            method("shop.Pay/Watch", MethodType.SERVER_STREAMING);
    private static final MethodDescriptor<Message, Message> LIST = method("shop.Pay/listOrders", MethodType.UNARY);
    private static final MethodDescriptor<Message, Message> UPLOAD =
            method("shop.Pay/Upload", MethodType.CLIENT_STREAMING);
    private static final MethodDescriptor<Message, Message> CHAT = method("shop.Pay/Chat", MethodType.BIDI_STREAMING);
    private static final MethodDescriptor<Message, Message> HEALTH =
            method("grpc.health.v1.Health/Check", MethodType.UNARY);

    private record Reply(Message response, Status status, Metadata headers, Metadata trailers) {
        String reason() throws IOException {
            return detail(0).unpack(ErrorInfo.class).getReason();
        }

        Any detail(int index) {
            return StatusProto.fromStatusAndTrailers(status, trailers).getDetails(index);
        }

        boolean replayed() {
            return trailers.containsKey(IdempotencyInterceptor.REPLAYED);
        }
    }

    private final AtomicInteger charges = new AtomicInteger();
    private final AtomicInteger arrivals = new AtomicInteger();
    private final List<String> streamed = new CopyOnWriteArrayList<>();
    private final List<Runnable> cleanUps = new ArrayList<>();
    private volatile Consumer<String> beforeStoreCall = name -> {};
    private volatile Consumer<StreamObserver<Message>> handler = this::answer;
    private final IdempotencyStore store = observed(CaffeineIdempotencyStore.create());
    private IdempotencyGuard guard = IdempotencyGuard.of(store);
    private final NettyServerBuilder server = NettyServerBuilder.forAddress(loopback(0));
    private final List<ServerInterceptor> inner = new ArrayList<>();
    private UnaryOperator<ServerServiceDefinition> wrap = service -> service;
    private ManagedChannel channel;
    private int port;

    @AfterEach
    void stop() {
        cleanUps.forEach(Runnable::run);
    }

    @Test
    void aClientWithARetryPolicyChargesOnceThroughASlowHandlerAndDroppedConnections() throws Exception {
        CompletableFuture<Void> slow = new CompletableFuture<>();
        handler = observer -> {
            slow.join();
            answer(observer);
        };
        start();
        try (TcpProxy proxy = TcpProxy.to(loopback(port))) {
            Map<String, ?> policy = Map.of(
                    "maxAttempts",
                    5.0,
                    "initialBackoff",
                    "0.2s",
                    "maxBackoff",
                    "1s",
                    "backoffMultiplier",
                    2.0,
                    "retryableStatusCodes",
                    List.of("UNAVAILABLE"));
            channel = connect(proxy.port(), Map.of("name", List.of(Map.of()), "retryPolicy", policy));
            AtomicInteger claims = new AtomicInteger();
            beforeStoreCall = name -> {
                // The first retry is told to wait. The second loses its connection too.
                if (name.startsWith("claim") && claims.incrementAndGet() == 3) {
                    dropConnections(proxy);
                    slow.complete(null);
                }
            };

            CompletableFuture<Reply> reply = send(CHARGE, "request_id: 'k' cents: 450", new Metadata());
            await().until(() -> charges.get() == 1);
            dropConnections(proxy);

            assertThat(reply.get(20, SECONDS).response()).isEqualTo(message("cents: 1"));
            assertThat(reply.get().replayed()).isTrue();
            assertThat(arrivals).hasValueGreaterThanOrEqualTo(4);
            assertThat(charges).hasValue(1);
        } finally {
            slow.complete(null);
        }
    }

    @Test
    void aKeyIsTheSameInMetadataAndInTheRequest() throws Exception {
        start();

        Reply first = call(CHARGE, "tags { key: 'a' } tags { key: 'b' }", "idempotency-key", "k");
        Reply second = call(CHARGE, "tags { key: 'b' } tags { key: 'a' } request_id: 'k'");
        Reply differing = call(CHARGE, "request_id: 'other'", "idempotency-key", "k");

        assertThat(first.replayed()).isFalse();
        assertThat(second.response()).isEqualTo(first.response()).isEqualTo(message("cents: 1"));
        assertThat(second.headers().get(IdempotencyInterceptor.REPLAYED)).isEqualTo("true");
        assertThat(differing.reason()).isEqualTo("INVALID_KEY");
        assertThat(charges).hasValue(1);
    }

    @Test
    void aKeyBelongsToOneCallerOneMethodAndOneRequest() throws Exception {
        start();
        call(CHARGE, "request_id: 'k' cents: 1");

        assertThat(call(CHARGE, "request_id: 'k' cents: 2").reason()).isEqualTo("PAYLOAD_MISMATCH");
        assertThat(call(REFUND, "request_id: 'k' cents: 1").status().getCode()).isEqualTo(Code.INVALID_ARGUMENT);
        assertThat(call(CHARGE, "request_id: 'k' cents: 1", "user", "").status().getCode())
                .isEqualTo(Code.UNAUTHENTICATED);
        assertThat(call(CHARGE, "request_id: 'k' cents: 1", "user", "bob").response())
                .isEqualTo(message("cents: 2"));
        assertThatThrownBy(IdempotencyInterceptor.builder(guard)::build).hasMessageContaining("scope(");
    }

    @Test
    void readsHealthChecksAndCallsWithoutAKeyRunEveryTime() throws Exception {
        start(builder -> builder.requireKey(method -> method.equals(REFUND) || method.equals(HEALTH)));

        for (int i = 0; i < 2; i++) {
            assertThat(call(CHARGE, "").status().isOk()).isTrue();
            call(GET, "request_id: 'k'");
            call(LIST, "request_id: 'k'");
            call(QUOTE, "", "idempotency-key", "k");
            call(HEALTH, "");
        }

        assertThat(call(REFUND, "").reason()).isEqualTo("MISSING_KEY");
        assertThat(charges).hasValue(10);
    }

    @Test
    void aWriteKeepsItsKeyThoughItHasPagesOrIsNamedLikeARead() throws Exception {
        start(builder -> builder.requireKey(GET::equals));

        for (int i = 0; i < 2; i++) {
            assertThat(call(CHARGE, "request_id: 'a' page_token: 'p'").response())
                    .isEqualTo(message("cents: 1"));
            assertThat(call(GET, "request_id: 'b'").response()).isEqualTo(message("cents: 2"));
        }
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void aStreamOfRequestsIsCancelledAtItsFirstKey(boolean bidirectional) throws Exception {
        MethodDescriptor<Message, Message> method = bidirectional ? CHAT : UPLOAD;
        start();

        assertThat(call(method, "cents: 1; cents: 2").status().isOk()).isTrue();
        assertThat(call(method, "cents: 1", "idempotency-key", "k").reason()).isEqualTo("KEY_ON_STREAM");
        assertThat(call(method, "cents: 3; request_id: 'k'; cents: 4").reason()).isEqualTo("KEY_ON_STREAM");

        await().untilAsserted(() ->
                assertThat(streamed).containsExactly("cents: 1", "cents: 2", "end", "cents: 3", "CANCELLED"));
    }

    @Test
    void anApiCanKeepItsRequestIdAndItsOtherMethods() throws Exception {
        start(builder -> builder.ignoreRequestId().methods(CHARGE::equals));

        call(CHARGE, "request_id: 'a'", "idempotency-key", "k");

        assertThat(call(CHARGE, "request_id: 'b'", "idempotency-key", "k").reason())
                .isEqualTo("PAYLOAD_MISMATCH");
        assertThat(call(WATCH, "", "idempotency-key", "k").status().isOk()).isTrue();
    }

    @Test
    void aStreamPassesUnlessItCarriesAKey() throws Exception {
        start();

        assertThat(call(WATCH, "").response()).isEqualTo(message("cents: 1"));
        assertThat(call(WATCH, "", "idempotency-key", "k").reason()).isEqualTo("KEY_ON_STREAM");
        assertThat(call(WATCH, "request_id: 'k'").reason()).isEqualTo("KEY_ON_STREAM");
        assertThat(charges).hasValue(1);
    }

    @Test
    void aFinalErrorReplaysWithItsDetailsAndWithoutWhatBelongedToItsCall() throws Exception {
        handler = observer -> observer.onError(richError(
                ErrorInfo.newBuilder().setReason("CARD_DECLINED").build(),
                metadata("bank", "a", "bank", "b", "x-request-id", "1", "set-cookie", "c", "node", "n")));
        start(builder -> builder.omitMetadata("Node"));

        Reply first = call(CHARGE, "request_id: 'k'");
        Reply replay = call(CHARGE, "request_id: 'k'");

        assertThat(first.trailers().keys()).contains("x-request-id", "set-cookie", "node");
        assertThat(replay.trailers().keys()).doesNotContain("x-request-id", "set-cookie", "node");
        assertThat(replay.trailers().getAll(name("bank"))).containsExactly("a", "b");
        assertThat(replay.status().getDescription()).isEqualTo("Refusé");
        assertThat(replay.reason()).isEqualTo("CARD_DECLINED");
        assertThat(charges).hasValue(1);
    }

    @ParameterizedTest
    @EnumSource(names = {"UNAVAILABLE", "ABORTED", "RESOURCE_EXHAUSTED", "INTERNAL", "PERMISSION_DENIED"})
    void aTransientErrorFreesTheKey(Code code) throws Exception {
        assertRunsAgainAfter(observer -> observer.onError(code.toStatus().asException()), code);
    }

    @Test
    void anErrorThatSaysWhenToRetryFreesTheKey() throws Exception {
        assertRunsAgainAfter(
                observer -> observer.onError(richError(RetryInfo.getDefaultInstance(), new Metadata())),
                Code.FAILED_PRECONDITION);
    }

    @ParameterizedTest
    @CsvSource({"false, outside, ABORTED", "true, inside, ABORTED", "false, none, UNKNOWN", "true, none, UNKNOWN"})
    void aHandlerThatThrowsFreesTheKey(boolean onEventLoop, String mapper, Code code) throws Exception {
        if (onEventLoop) {
            server.directExecutor();
        }
        if (mapper.equals("outside")) {
            server.intercept(TransmitStatusRuntimeExceptionInterceptor.instance());
        } else if (mapper.equals("inside")) {
            inner.add(TransmitStatusRuntimeExceptionInterceptor.instance());
        }
        assertRunsAgainAfter(
                observer -> {
                    throw Status.ABORTED.asRuntimeException();
                },
                code);
    }

    @ParameterizedTest
    @CsvSource({"false, false", "false, true", "true, false", "true, true"})
    void aHandlerThatFailsAfterItsResponseNeitherSucceedsNorRunsAgain(boolean completes, boolean mapped)
            throws Exception {
        handler = observer -> {
            observer.onNext(message("cents: 7"));
            if (completes) {
                observer.onCompleted();
            }
            throw new IllegalStateException("The commit failed, or the audit log after it");
        };
        if (mapped) {
            inner.add(new ExceptionMapper());
        }
        start();

        assertThat(call(CHARGE, "request_id: 'k'").status().getCode()).isEqualTo(Code.DATA_LOSS);
        assertThat(call(CHARGE, "request_id: 'k'").status().getCode()).isEqualTo(Code.DATA_LOSS);
        assertThat(charges).hasValue(1);
    }

    private static final class ExceptionMapper implements ServerInterceptor {
        @Override
        public <Q, R> ServerCall.Listener<Q> interceptCall(
                ServerCall<Q, R> call, Metadata headers, ServerCallHandler<Q, R> next) {
            return new ForwardingServerCallListener.SimpleForwardingServerCallListener<>(
                    next.startCall(call, headers)) {
                @Override
                public void onHalfClose() {
                    try {
                        super.onHalfClose();
                    } catch (IllegalStateException e) {
                        call.close(Status.INTERNAL, new Metadata());
                    }
                }
            };
        }
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void aClientThatGoesNeitherFreesTheKeyNorDisturbsTheHandler(boolean byDeadline) throws Exception {
        CompletableFuture<StreamObserver<Message>> waiting = new CompletableFuture<>();
        CompletableFuture<Context> work = new CompletableFuture<>();
        handler = observer -> {
            waiting.complete(observer);
            work.complete(Context.current());
        };
        start();
        // A refused call opens the connection, so that the deadline is not spent on that.
        call(REFUND, "request_id: ' '");
        ClientCall<Message, Message> first =
                channel.newCall(CHARGE, CallOptions.DEFAULT.withDeadlineAfter(byDeadline ? 1 : 60, SECONDS));
        var unused = send(first, "request_id: 'k'", new Metadata());
        Context context = work.get(10, SECONDS);
        if (!byDeadline) {
            first.cancel("The user left", null);
        }
        await().until(CLIENTS_CONTEXT.get(context)::isCancelled);

        Reply busy = call(CHARGE, "request_id: 'k'");
        assertThat(busy.status().getCode()).isEqualTo(Code.UNAVAILABLE);
        assertThat(busy.headers()).isNull();
        assertThat(Long.parseLong(busy.trailers().get(name("grpc-retry-pushback-ms"))))
                .isPositive()
                .isEqualTo(
                        busy.detail(1).unpack(RetryInfo.class).getRetryDelay().getSeconds() * 1000);
        assertThat(context.isCancelled()).isFalse();
        assertThat(context.getDeadline()).isNull();

        answer(waiting.get());
        await().until(context::isCancelled);
        assertThat(call(CHARGE, "request_id: 'k'").response()).isEqualTo(message("cents: 1"));
        assertThat(charges).hasValue(1);
    }

    @Test
    void aHandlerThatNeverAnswersIsGivenUpBeforeARetryCanTakeItsKey() throws Exception {
        guard = guard.toBuilder()
                .lease(Duration.ofSeconds(3))
                .maxRunTime(Duration.ofMillis(400))
                .build();
        handler = observer -> {};
        start();
        leaveOnceTheHandlerRuns();

        await().until(() -> charges.get() > 1
                || send(CHARGE, "request_id: 'k'", new Metadata())
                                .completeOnTimeout(new Reply(null, Status.UNAVAILABLE, null, null), 1, SECONDS)
                                .get()
                                .status()
                                .getCode()
                        == Code.DATA_LOSS);

        assertThat(charges).hasValue(1);
    }

    @Test
    void aHandlerThatBlocksForTooLongIsCancelledAndItsLateAnswerStillReplays() throws Exception {
        guard = guard.toBuilder()
                .lease(Duration.ofMillis(300))
                .maxRunTime(Duration.ZERO)
                .build();
        CompletableFuture<Void> cancelled = new CompletableFuture<>();
        CompletableFuture<Void> dismissed = new CompletableFuture<>();
        cleanUps.add(() -> cancelled.complete(null));
        handler = observer -> {
            ((ServerCallStreamObserver<Message>) observer).setOnCloseHandler(() -> dismissed.complete(null));
            Context.current().addListener(context -> cancelled.complete(null), Runnable::run);
            cancelled.join();
            answer(observer);
        };
        start();
        leaveOnceTheHandlerRuns();
        dismissed.get(10, SECONDS);

        assertThat(call(CHARGE, "request_id: 'k'").response()).isEqualTo(message("cents: 1"));
    }

    private void leaveOnceTheHandlerRuns() {
        ClientCall<Message, Message> call = channel.newCall(CHARGE, CallOptions.DEFAULT);
        var unused = send(call, "request_id: 'k'", new Metadata());
        await().until(() -> charges.get() == 1);
        call.cancel("The user left", null);
    }

    @Test
    void anAnswerIsStoredBeforeItIsSentAndNeverOnAnEventLoop() throws Exception {
        List<String> events = new CopyOnWriteArrayList<>();
        beforeStoreCall = name -> {
            if (name.startsWith("claim") || name.startsWith("complete")) {
                events.add(name.replace("All", "") + (EventLoops.isCurrent() ? " on a loop" : ""));
            }
        };
        server.directExecutor().intercept(new ServerInterceptor() {
            @Override
            public <Q, R> ServerCall.Listener<Q> interceptCall(
                    ServerCall<Q, R> call, Metadata headers, ServerCallHandler<Q, R> next) {
                events.add(EventLoops.isCurrent() ? "arrives on a loop" : "arrives");
                return next.startCall(
                        new SimpleForwardingServerCall<>(call) {
                            @Override
                            public void sendHeaders(Metadata sent) {
                                events.add("send");
                                super.sendHeaders(sent);
                            }
                        },
                        headers);
            }
        });
        start();

        call(CHARGE, "request_id: 'k'");

        assertThat(events).containsExactly("arrives on a loop", "claim", "complete", "send");
    }

    @Test
    void aStoreThatFailsRefusesTheCallWithATimeToWait() throws Exception {
        beforeStoreCall = name -> {
            if (name.startsWith("claim")) {
                throw new IllegalStateException("db-7 is down");
            }
        };
        start();

        Reply reply = call(CHARGE, "request_id: 'k'");

        assertThat(reply.reason()).isEqualTo("STORE_UNAVAILABLE");
        assertThat(reply.status().getDescription()).doesNotContain("db-7");
        assertThat(reply.trailers().get(name("grpc-retry-pushback-ms"))).isEqualTo("1000");
        assertThat(charges).hasValue(0);
    }

    @Test
    void aRetryResumesAfterTheStepsOfItsReservation() throws Exception {
        List<String> keys = new CopyOnWriteArrayList<>();
        Provider provider = (key, cents) -> {
            keys.add(key);
            return "charge-1";
        };
        handler = observer -> {
            Reservation reservation = IdempotencyInterceptor.reservation().orElseThrow();
            String chargeId = reservation.step("charge", ResultCodec.string(), key -> provider.charge(key, 450));
            observer.onError(Status.UNAVAILABLE.withDescription(chargeId).asException());
        };
        start();
        call(CHARGE, "request_id: 'k'");

        assertThat(call(CHARGE, "request_id: 'k'").status().getDescription()).isEqualTo("charge-1");
        assertThat(charges).hasValue(2);
        assertThat(keys).hasSize(1);
    }

    private interface Provider {
        String charge(String key, long cents);
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void anInterceptorFurtherInGuardsAReplayToo(boolean decidesLater) throws Exception {
        AtomicBoolean allowed = new AtomicBoolean(true);
        inner.add(new ServerInterceptor() {
            @Override
            public <Q, R> ServerCall.Listener<Q> interceptCall(
                    ServerCall<Q, R> call, Metadata headers, ServerCallHandler<Q, R> next) {
                CompletableFuture<ServerCall.Listener<Q>> listener = CompletableFuture.supplyAsync(
                        () -> {
                            if (allowed.get()) {
                                return next.startCall(call, headers);
                            }
                            call.close(Status.PERMISSION_DENIED, new Metadata());
                            return new ServerCall.Listener<Q>() {};
                        },
                        decidesLater ? CompletableFuture.delayedExecutor(50, MILLISECONDS) : Runnable::run);
                return new ForwardingServerCallListener<>() {
                    @Override
                    protected ServerCall.Listener<Q> delegate() {
                        return listener.join();
                    }
                };
            }
        });
        start();
        assertThat(call(CHARGE, "request_id: 'k'").status().isOk()).isTrue();

        allowed.set(false);

        assertThat(call(CHARGE, "request_id: 'k'").status().getCode()).isEqualTo(Code.PERMISSION_DENIED);
    }

    @Test
    void anInterceptorThatIsAddedTwiceClaimsOnce() throws Exception {
        inner.add(interceptor(guard));
        start();

        assertThat(call(CHARGE, "request_id: 'k'").status().isOk()).isTrue();
    }

    @Test
    void messagesThatAreNotProtobufMatchByTheirBytes() throws Exception {
        wrap = ServerInterceptors::useInputStreamMessages;
        start();
        call(CHARGE, "cents: 5", "idempotency-key", "k");

        assertThat(call(CHARGE, "cents: 5", "idempotency-key", "k").response()).isEqualTo(message("cents: 1"));
        assertThat(call(CHARGE, "cents: 6", "idempotency-key", "k").reason()).isEqualTo("PAYLOAD_MISMATCH");
    }

    private void assertRunsAgainAfter(Consumer<StreamObserver<Message>> failure, Code code) throws Exception {
        handler = failure;
        start();
        assertThat(call(CHARGE, "request_id: 'k'").status().getCode()).isEqualTo(code);

        handler = this::answer;

        assertThat(call(CHARGE, "request_id: 'k'").response()).isEqualTo(message("cents: 2"));
    }

    private static InetSocketAddress loopback(int port) {
        return new InetSocketAddress(InetAddress.getLoopbackAddress(), port);
    }

    private static void dropConnections(TcpProxy proxy) {
        synchronized (proxy) {
            proxy.cut();
            proxy.restore();
        }
    }

    private void answer(StreamObserver<Message> observer) {
        observer.onNext(message("cents: " + charges.get()));
        observer.onCompleted();
    }

    private static StatusRuntimeException richError(Message detail, Metadata trailers) {
        return StatusProto.toStatusRuntimeException(
                com.google.rpc.Status.newBuilder()
                        .setCode(Code.FAILED_PRECONDITION.value())
                        .setMessage("Refusé")
                        .addDetails(Any.pack(detail))
                        .build(),
                trailers);
    }

    private static ServerInterceptor interceptor(IdempotencyGuard guard) {
        ServerInterceptor idempotency = IdempotencyInterceptor.builder(guard)
                .scope((call, headers) -> IdempotencyScope.of(USER.get()))
                .build();
        return idempotency;
    }

    private void start() throws IOException {
        start(builder -> builder);
    }

    private void start(UnaryOperator<IdempotencyInterceptor.Builder> settings) throws IOException {
        ServerInterceptor idempotency = settings.apply(
                        IdempotencyInterceptor.builder(guard).scope((call, headers) -> IdempotencyScope.of(USER.get())))
                .build();
        ServerInterceptor authentication = new Authentication();
        for (ServerServiceDefinition service :
                List.of(service(CHARGE, REFUND, GET, LIST, QUOTE, WATCH, UPLOAD, CHAT), service(HEALTH))) {
            ServerServiceDefinition payments = wrap.apply(ServerInterceptors.intercept(service, inner));
            server.addService(ServerInterceptors.interceptForward(payments, authentication, idempotency));
        }
        Server started = server.build().start();
        cleanUps.add(started::shutdownNow);
        port = started.getPort();
        channel = connect(port, Map.of("name", List.of(Map.of())));
    }

    private final class Authentication implements ServerInterceptor {
        @Override
        public <Q, R> ServerCall.Listener<Q> interceptCall(
                ServerCall<Q, R> call, Metadata headers, ServerCallHandler<Q, R> next) {
            arrivals.incrementAndGet();
            String user = Objects.requireNonNullElse(headers.get(name("user")), "alice");
            Context context = Context.current()
                    .withValues(USER, user.isEmpty() ? null : user, CLIENTS_CONTEXT, Context.current());
            return Contexts.interceptCall(context, call, headers, next);
        }
    }

    @SafeVarargs
    private ServerServiceDefinition service(MethodDescriptor<Message, Message>... methods) {
        var service = ServerServiceDefinition.builder(methods[0].getServiceName());
        for (MethodDescriptor<Message, Message> method : methods) {
            service.addMethod(
                    method,
                    switch (method.getType()) {
                        case UNARY -> ServerCalls.asyncUnaryCall((request, observer) -> handle(observer));
                        case SERVER_STREAMING ->
                            ServerCalls.asyncServerStreamingCall((request, observer) -> handle(observer));
                        case CLIENT_STREAMING -> ServerCalls.asyncClientStreamingCall(this::collect);
                        default -> ServerCalls.asyncBidiStreamingCall(this::collect);
                    });
        }
        return service.build();
    }

    private StreamObserver<Message> collect(StreamObserver<Message> responses) {
        return new StreamObserver<>() {
            @Override
            public void onNext(Message request) {
                streamed.add(request.toString().strip());
            }

            @Override
            public void onError(Throwable error) {
                streamed.add(Status.fromThrowable(error).getCode().name());
            }

            @Override
            public void onCompleted() {
                streamed.add("end");
                answer(responses);
            }
        };
    }

    private void handle(StreamObserver<Message> observer) {
        charges.incrementAndGet();
        handler.accept(observer);
    }

    private ManagedChannel connect(int port, Map<String, ?> methodConfig) {
        ManagedChannel connected = NettyChannelBuilder.forAddress(loopback(port))
                .usePlaintext()
                .enableRetry()
                .defaultServiceConfig(Map.of("methodConfig", List.of(methodConfig)))
                .build();
        cleanUps.add(connected::shutdownNow);
        return connected;
    }

    private Reply call(MethodDescriptor<Message, Message> method, String request, String... headers) throws Exception {
        return send(method, request, metadata(headers)).get(10, SECONDS);
    }

    private CompletableFuture<Reply> send(MethodDescriptor<Message, Message> method, String request, Metadata headers) {
        return send(channel.newCall(method, CallOptions.DEFAULT), request, headers);
    }

    private static CompletableFuture<Reply> send(ClientCall<Message, Message> call, String request, Metadata sent) {
        CompletableFuture<Reply> reply = new CompletableFuture<>();
        call.start(
                new ClientCall.Listener<>() {
                    private Metadata headers;
                    private Message response;

                    @Override
                    public void onHeaders(Metadata headers) {
                        this.headers = headers;
                    }

                    @Override
                    public void onMessage(Message response) {
                        this.response = response;
                    }

                    @Override
                    public void onClose(Status status, Metadata trailers) {
                        reply.complete(new Reply(response, status, headers, trailers));
                    }
                },
                sent);
        call.request(2);
        Stream.of(request.split(";", -1)).map(Schema::message).forEach(call::sendMessage);
        call.halfClose();
        return reply;
    }

    private IdempotencyStore observed(IdempotencyStore real) {
        return (IdempotencyStore) Proxy.newProxyInstance(
                getClass().getClassLoader(), new Class<?>[] {IdempotencyStore.class}, (proxy, method, arguments) -> {
                    beforeStoreCall.accept(method.getName());
                    return method.getName().startsWith("pin")
                            ? InvocationHandler.invokeDefault(proxy, method, arguments)
                            : method.invoke(real, arguments);
                });
    }

    private static MethodDescriptor<Message, Message> method(String name, MethodType type) {
        MethodDescriptor.Marshaller<Message> marshaller =
                ProtoUtils.marshaller(DynamicMessage.getDefaultInstance(Schema.NEW));
        return MethodDescriptor.newBuilder(marshaller, marshaller)
                .setFullMethodName(name)
                .setType(type)
                .build();
    }

    private static Metadata metadata(String... namesAndValues) {
        Metadata metadata = new Metadata();
        for (int i = 0; i < namesAndValues.length; i += 2) {
            metadata.put(name(namesAndValues[i]), namesAndValues[i + 1]);
        }
        return metadata;
    }

    private static Metadata.Key<String> name(String name) {
        return Metadata.Key.of(name, Metadata.ASCII_STRING_MARSHALLER);
    }
}
