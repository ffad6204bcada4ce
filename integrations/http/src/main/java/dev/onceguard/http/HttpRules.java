package dev.onceguard.http;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.onceguard.IdempotencyException;
import dev.onceguard.IdempotencyGuard;
import dev.onceguard.IdempotencyKey;
import dev.onceguard.IdempotencyScope;
import dev.onceguard.InvalidKeyException;
import dev.onceguard.OperationInProgressException;
import dev.onceguard.Outcome;
import dev.onceguard.PayloadFingerprint;
import dev.onceguard.PayloadMismatchException;
import dev.onceguard.Reservation;
import dev.onceguard.ReservationLostException;
import dev.onceguard.ResultCodec;
import dev.onceguard.StoreUnavailableException;
import dev.onceguard.StoredResponse;
import dev.onceguard.http.internal.format.ContentTypes;
import dev.onceguard.internal.Log;
import dev.onceguard.internal.concurrent.EventLoops;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.function.BiFunction;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Every decision about an HTTP request, for an entry point that only translates. For a method that it {@link #guards}, that
 * finds the {@linkplain #key key}, the {@link #caller} and the {@link #fingerprint}, lets this {@link #decide}, and gives the
 * application's answer to {@link #finish}. Immutable and thread-safe.
 */
public record HttpRules(
        IdempotencyGuard guard,
        Set<String> methods,
        boolean keyRequired,
        long maxRequestBytes,
        @Nullable BiFunction<String, byte[], PayloadFingerprint> ofTypeAndBody,
        StoragePolicy policy) {

    /** The response header that is {@code true} on a replay. */
    public static final String REPLAYED_HEADER = "Idempotent-Replayed";

    /** Use the {@link #builder}, which has the defaults. */
    public HttpRules {
        if (maxRequestBytes < 0 || maxRequestBytes > 1 << 30) {
            throw new IllegalArgumentException("maxRequestBytes must be from 0 to 1 GiB, but is " + maxRequestBytes);
        }
        methods = Set.copyOf(methods);
    }

    public static Builder builder(IdempotencyGuard guard) {
        return new Builder(guard);
    }

    public boolean guards(String method) {
        return methods.contains(method);
    }

    /** Reads the values of the key's header. Throws {@link InvalidKeyException} for a malformed key, or two different ones. */
    public static Optional<IdempotencyKey> parseKey(List<String> values) {
        Set<IdempotencyKey> keys = new HashSet<>();
        for (String header : values) {
            // A proxy may fold repeated headers into one.
            for (String value : header.strip().startsWith("\"") ? new String[] {header} : header.split(", ")) {
                keys.add(IdempotencyKey.fromHeader(value));
            }
        }
        if (keys.size() > 1) {
            throw new InvalidKeyException(
                    "The request has two different keys. Send one, in quotes if it holds a comma and a space.");
        }
        return keys.stream().findAny();
    }

    /** Returns the key in the values of its header, or nothing if the request may run unguarded. */
    public Optional<IdempotencyKey> key(List<String> values) throws Refusal {
        return require(() -> parseKey(values), "Send an " + IdempotencyKey.HEADER + " header with this request.");
    }

    /** Like {@link #key}, for what the application has found elsewhere in the request. */
    public Optional<IdempotencyKey> customKey(@Nullable String text) throws Refusal {
        return require(() -> Optional.ofNullable(text).map(IdempotencyKey::of), "This request has no idempotency key.");
    }

    private Optional<IdempotencyKey> require(Supplier<Optional<IdempotencyKey>> parse, String remedy) throws Refusal {
        try {
            Optional<IdempotencyKey> key = parse.get();
            if (key.isEmpty() && keyRequired) {
                throw Refusal.Kind.MISSING_KEY.because(remedy);
            }
            return key;
        } catch (InvalidKeyException e) {
            throw Refusal.of(e);
        }
    }

    /** Calls the application's scope function, and refuses a request in which that finds nobody. */
    public static IdempotencyScope caller(Supplier<@Nullable IdempotencyScope> scope) throws Refusal {
        try {
            return requireNonNull(scope.get());
        } catch (InvalidKeyException | NullPointerException e) {
            // What of(request.getRemoteUser()) and request.getUserPrincipal().getName() throw for a stranger.
            Log.write(System.Logger.Level.DEBUG, "The scope function found no caller", e);
            throw Refusal.Kind.MISSING_CALLER.because(
                    "A key belongs to its caller, and this request does not say who that is.");
        }
    }

    /** Refuses a body that is too large, whether its size is announced or counted. */
    public void checkSize(long size) throws Refusal {
        if (size > maxRequestBytes) {
            throw Refusal.Kind.BODY_TOO_LARGE.because("The limit is " + maxRequestBytes + " bytes.");
        }
    }

    /** Starts a fingerprint. The path and the query are as they were sent, not decoded. */
    public RequestFingerprint fingerprint(String method, String path, @Nullable String query, @Nullable String type) {
        return new RequestFingerprint(
                method, path, requireNonNullElse(query, ""), requireNonNullElse(type, ""), ofTypeAndBody);
    }

    /** Claims the key. It blocks on the store. */
    public Decision decide(IdempotencyScope caller, IdempotencyKey key, PayloadFingerprint fingerprint) throws Refusal {
        try {
            return decisionOn(claim(caller, key, fingerprint));
        } catch (IdempotencyException e) {
            throw refusalFor(e);
        }
    }

    /**
     * Like {@link #decide}, and blocks no event loop. The future fails with the refusal. Cancelling it leaves the key free.
     */
    public CompletableFuture<Decision> decideAsync(
            IdempotencyScope caller, IdempotencyKey key, PayloadFingerprint fingerprint) {
        CompletableFuture<Outcome> claim = guard.beginAsync(caller, key, fingerprint, ResultCodec.response());
        CompletableFuture<Decision> decision = new CompletableFuture<>();
        var unused = claim.thenAccept(outcome -> {
                    if (!decision.complete(decisionOn(startOrReplay(outcome)))
                            && outcome instanceof Outcome.Started unwanted) {
                        EventLoops.runOffLoop(() -> guard.release(unwanted.reservation()));
                    }
                })
                .whenComplete((nothing, thrown) -> {
                    if (thrown != null) {
                        Throwable cause = requireNonNullElse(thrown.getCause(), thrown);
                        decision.completeExceptionally(cause instanceof IdempotencyException e ? refusalFor(e) : cause);
                    }
                });
        var unusedToo = decision.whenComplete((made, thrown) -> claim.cancel(false));
        return decision;
    }

    /** Like {@link #decide}, for a framework that answers exceptions itself. Returns a start or a replay, and throws the rest. */
    public Outcome claim(IdempotencyScope caller, IdempotencyKey key, PayloadFingerprint fingerprint) {
        return startOrReplay(guard.begin(caller, key, fingerprint, ResultCodec.response()));
    }

    private static Outcome startOrReplay(Outcome outcome) {
        if (outcome instanceof Outcome.InProgress busy) {
            throw new OperationInProgressException(busy.retryAfter(), busy.age());
        } else if (outcome instanceof Outcome.Mismatch) {
            throw new PayloadMismatchException();
        }
        return outcome;
    }

    private static Decision decisionOn(Outcome startOrReplay) {
        return startOrReplay instanceof Outcome.Started started
                ? new Decision.Run(started.reservation())
                : Decision.Replay.of((Outcome.Replay) startOrReplay);
    }

    private static Refusal refusalFor(IdempotencyException e) {
        if (e instanceof StoreUnavailableException) {
            Log.write(System.Logger.Level.WARNING, "A request is refused with 503, since the store failed", e);
        }
        return Refusal.of(e);
    }

    /** Stores a whole answer or frees its key, before it is sent. An exception counts as 500. A refusal takes its place. */
    public void finish(Reservation reservation, StoredResponse answer) throws Refusal {
        Map<String, List<String>> headers = answer.headers();
        boolean stores = policy.stores(answer.status(), headers.containsKey("Retry-After"));
        boolean streams = ContentTypes.isEventStream(String.join(",", headers.getOrDefault("Content-Type", List.of())));
        StoredResponse kept = StoredResponse.of(answer.status(), policy.storedHeaders(headers), answer.body());
        end(reservation, !stores, streams ? null : kept);
    }

    /** Like {@link #finish}, and blocks no event loop. The future fails with the refusal. */
    public CompletableFuture<@Nullable Void> finishAsync(Reservation reservation, StoredResponse answer) {
        CompletableFuture<@Nullable Void> finished = new CompletableFuture<>();
        EventLoops.runOffLoop(() -> {
            try {
                finish(reservation, answer);
                finished.complete(null);
            } catch (Throwable e) {
                finished.completeExceptionally(e);
            }
        });
        return finished;
    }

    /** Like {@link #finish}, for an entry point that applies the {@link #policy} itself. Without an answer, retries get 410. */
    @SuppressWarnings("NullAway") // It does not see the nullness of type arguments.
    public void end(Reservation reservation, boolean failed, @Nullable StoredResponse answer) throws Refusal {
        try (reservation) {
            if (!failed) {
                guard.complete(reservation, ResultCodec.response(), answer);
            }
        } catch (IllegalStateException e) {
            Log.write(System.Logger.Level.DEBUG, "The application has stored an answer of its own", e);
        } catch (ReservationLostException e) {
            Log.write(System.Logger.Level.WARNING, "A request outlived its lease, and a retry took its key over");
            throw Refusal.of(e);
        } catch (StoreUnavailableException e) {
            Log.write(System.Logger.Level.WARNING, "A failed request keeps its key until its lease ends", e);
        }
    }

    /** Collects the options, for an entry point that has no builder of its own. */
    public static final class Builder extends HttpOptions<Builder> {

        private Builder(IdempotencyGuard guard) {
            super(guard);
        }

        public HttpRules build() {
            return rules();
        }
    }
}
