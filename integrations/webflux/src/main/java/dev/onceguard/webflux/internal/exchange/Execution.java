package dev.onceguard.webflux.internal.exchange;

import dev.onceguard.Reservation;
import dev.onceguard.StoreUnavailableException;
import dev.onceguard.StoredResponse;
import dev.onceguard.http.Decision;
import dev.onceguard.http.HttpRules;
import dev.onceguard.http.Refusal;
import dev.onceguard.internal.Log;
import dev.onceguard.internal.concurrent.EventLoops;
import dev.onceguard.webflux.internal.Threads;
import dev.onceguard.webflux.internal.request.BufferedExchange;
import dev.onceguard.webflux.internal.request.Identity;
import dev.onceguard.webflux.internal.response.Client;
import dev.onceguard.webflux.internal.response.HeldResponse;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletionException;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.springframework.http.server.reactive.ServerHttpResponse;
import org.springframework.web.server.ServerWebExchange;
import reactor.core.publisher.Mono;
import reactor.core.publisher.Sinks;
import reactor.util.context.Context;
import reactor.util.context.ContextView;

/**
 * A request from its claim to its record. All of that has a subscription of its own: a server cancels its one when the client goes,
 * which would stop the work between a charge and its order.
 */
public final class Execution {
    /** The attribute of an exchange that holds its reservation. */
    public static final String RESERVATION = Reservation.class.getName();

    /** Nothing tells of a client that goes while an exception handler is at work. */
    private static final Duration LONGEST_RENDERING = Duration.ofSeconds(5);

    /** The application. */
    public interface Work {
        /** Unless {@code begins} is run, the answer is not stored, and another request may use the key. */
        Mono<Void> run(ServerWebExchange exchange, Runnable begins);
    }

    private final HttpRules rules;
    private final ServerWebExchange exchange;
    private final Client client;
    private final Reservation reservation;
    private final HeldResponse response;
    private final long claimedAt = System.nanoTime();
    private volatile boolean began;

    /** The work had an answer to store, which then failed. Whatever is sent in its place, the key is not freed. */
    private volatile boolean answerBrokeOff;

    private Execution(
            HttpRules rules,
            ServerWebExchange exchange,
            Client client,
            HeldResponse response,
            Reservation reservation) {
        this.rules = rules;
        this.exchange = exchange;
        this.client = client;
        this.response = response;
        this.reservation = reservation;
    }

    /** Claims the key, and then runs the work or the replay. Fails with a {@link Refusal} that is still to be sent. */
    public static Mono<Void> serve(
            HttpRules rules,
            BufferedExchange exchange,
            Identity identity,
            Work work,
            Function<Decision.Replay, Mono<Void>> replay) {
        return Mono.deferContextual(context -> {
            Client client = new Client();
            var response = new HeldResponse(
                    exchange.getResponse(), client, rules.guard().maxResultBytes());
            if (!exchange.retain()) {
                return Mono.empty();
            }
            Mono.defer(() -> Threads.await(rules.decideAsync(identity.scope(), identity.key(), identity.fingerprint())))
                    .flatMap(decision -> {
                        if (decision instanceof Decision.Run run) {
                            return new Execution(rules, exchange, client, response, run.reservation()).run(work);
                        }
                        client.answer(() -> replay.apply((Decision.Replay) decision));
                        return Mono.empty();
                    })
                    .doFinally(signal -> exchange.release())
                    .subscribe(null, client::fail, null, Context.of(context));
            return client.await();
        });
    }

    /** Asks the context and not the exchange, which a filter further out may send down the chain a second time. */
    public static boolean isRunning(ServerWebExchange exchange, ContextView context) {
        return context.<Execution>getOrEmpty(Execution.class)
                .filter(running -> running.reservation.equals(exchange.getAttribute(RESERVATION)))
                .isPresent();
    }

    /** For the writing of a result whose failure an exception handler may answer, out of the execution's sight. */
    public static Mono<Void> watch(Mono<Void> writing) {
        return Mono.deferContextual(context -> writing.doOnError(
                error -> context.<Execution>getOrEmpty(Execution.class).ifPresent(running -> running.notice(error))));
    }

    private void notice(Throwable error) {
        if ((response.hasBegun() || Failure.isOfEncoding(error)) && response.isStoredBy(rules.policy())) {
            answerBrokeOff = true;
        }
    }

    private Mono<Void> run(Work work) {
        exchange.getAttributes().put(RESERVATION, reservation);
        ServerWebExchange guarded = exchange.mutate().response(response).build();
        Mono<Supplier<Mono<Void>>> ending = Mono.defer(() -> work.run(guarded, () -> began = true))
                .then(Mono.defer(response::close))
                .contextWrite(Context.of(Reservation.class, reservation, Execution.class, this))
                .<Supplier<Mono<Void>>>thenReturn(this::answered)
                .onErrorResume(error -> Mono.just(() -> failed(error)));
        Mono<Supplier<Mono<Void>>> givingUp = overdue().thenReturn(() -> end(false, null));
        return Mono.firstWithSignal(ending, givingUp).flatMap(Supplier::get);
    }

    /** Work that nobody waits for may go on until shortly before its last lease ends, when a retry could run beside it. */
    private Mono<Long> overdue() {
        return client.gone().then(Mono.defer(() -> {
            Duration left = rules.guard()
                    .maxRunTime()
                    .plus(rules.guard().lease().dividedBy(2))
                    .minusNanos(System.nanoTime() - claimedAt);
            return Mono.delay(Collections.min(List.of(left, Duration.ofDays(365))));
        }));
    }

    private Mono<Void> answered() {
        Mono<Void> recorded = began && response.isStoredBy(rules.policy())
                ? Threads.await(rules.finishAsync(reservation, response.toStored()))
                : end(true, null);
        return recorded.then(Mono.defer(response::release));
    }

    private Mono<Void> failed(Throwable error) {
        notice(error);
        if (response.isStreaming()) {
            return end(!rules.policy().stores(500, false), null).then(Mono.error(error));
        }
        Failure failure = Failure.of(error);
        Map<String, List<String>> headers = response.headerChanges();
        Sinks.One<Failure> rendered = Sinks.one();
        Mono<Failure> unseen = Mono.firstWithSignal(client.gone().doOnSuccess(gone -> log(failure)), rendering())
                .thenReturn(failure);
        Mono<Void> recorded = Mono.firstWithSignal(rendered.asMono(), unseen)
                .flatMap(outcome -> end(
                        !rules.policy().stores(outcome.status(), outcome.saysRetryAfter()),
                        outcome.toStored(headers, rules.policy())))
                .onErrorComplete(Refusal.class)
                .cache();
        client.answer(() -> {
            ServerHttpResponse target = exchange.getResponse();
            response.handOver();
            target.beforeCommit(() -> {
                var unused = rendered.tryEmitValue(failure.answeredWith(target));
                return recorded;
            });
            return Mono.error(error);
        });
        return recorded;
    }

    private static Mono<Void> rendering() {
        return Mono.delay(LONGEST_RENDERING).then();
    }

    /** The server would have, had it still listened. */
    private static void log(Failure failure) {
        if (failure.status() >= 500) {
            Log.write(System.Logger.Level.WARNING, "A request failed after its client had gone", failure.error());
        }
    }

    private Mono<Void> end(boolean failed, @Nullable StoredResponse answer) {
        return !began
                ? release()
                : offLoop(() -> {
                    try {
                        rules.end(reservation, failed && !answerBrokeOff, failed ? null : answer);
                    } catch (Refusal lost) {
                        throw new CompletionException(lost);
                    }
                });
    }

    private Mono<Void> release() {
        return offLoop(() -> rules.guard().release(reservation)).onErrorResume(StoreUnavailableException.class, e -> {
            Log.write(System.Logger.Level.WARNING, "A failed request keeps its key until its lease ends", e);
            return Mono.empty();
        });
    }

    private static Mono<Void> offLoop(Runnable blocking) {
        return Threads.await(EventLoops.offLoop(() -> {
                    blocking.run();
                    return true;
                }))
                .then();
    }
}
