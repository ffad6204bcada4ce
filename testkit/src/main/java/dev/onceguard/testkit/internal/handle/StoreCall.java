package dev.onceguard.testkit.internal.handle;

import dev.onceguard.StoreUnavailableException;
import dev.onceguard.store.Claim;
import dev.onceguard.store.ClaimResult;
import dev.onceguard.store.Completion;
import dev.onceguard.store.IdempotencyStore;
import dev.onceguard.store.Ownership;
import dev.onceguard.testkit.internal.handle.Proxies.Invocation;
import dev.onceguard.testkit.internal.node.Deed;
import dev.onceguard.testkit.internal.node.Passage;
import dev.onceguard.testkit.internal.node.Point;
import java.time.Duration;
import java.util.Arrays;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** One call to a store. */
final class StoreCall implements Passage {

    /** Nothing renews a node's lease, and only the check may end it. */
    private static final Duration SHORTEST_SPAN = Duration.ofMinutes(10);

    private final Handles node;
    private final Invocation call;
    private final boolean joined;
    private final boolean counts;

    /** The connections that it has used, which a lost reply cuts. */
    private List<Session> used = List.of();

    /** Unless it {@code counts}, its records outlast the schedule. */
    StoreCall(Handles node, Invocation call, boolean joined, boolean counts) {
        this.node = node;
        this.call = call;
        this.joined = joined;
        this.counts = counts;
    }

    /** How a report speaks of a call: as a point, and as something done. */
    record Words(String name, String deed) {}

    static Words wordsFor(Invocation call) {
        boolean hasSteps = call.arguments().length > 1 && call.arguments()[1] != null;
        return switch (call.name()) {
            case "claim", "claimAll" -> new Words(Point.CLAIM, "claims the key");
            case "complete", "completeAll" -> new Words(Point.RESULT, "stores the result");
            case "fail", "failAll" -> new Words("freeing the key", "frees the key");
            case "renew", "renewAll", "extendSteps" ->
                hasSteps
                        ? new Words("storing a step", "stores a step")
                        : new Words("renewing the lease", "renews its lease");
            case "find" -> new Words("reading the record", "reads the record");
            default -> new Words("the store's " + call.name(), "calls the store's " + call.name());
        };
    }

    @Override
    public @Nullable Object run() throws Throwable {
        List<Claim> claims = all(Claim.class, call.first());
        claims.forEach(claim -> node.records.beforeClaim(claim.id()));
        Supplier<List<Session>> usedSince = node.watchSessions();
        Object result;
        try {
            result = new Invocation(
                            call.target(),
                            call.method(),
                            Arrays.stream(call.arguments())
                                    .map(StoreCall::lasting)
                                    .toArray())
                    .run();
        } finally {
            used = joined ? usedSince.get() : List.of();
            node.usedStore(joined && used.isEmpty());
        }
        List<ClaimResult> results = all(ClaimResult.class, result);
        for (int i = 0; counts && i < results.size(); i++) {
            if (results.get(i).kind() == ClaimResult.Kind.STARTED) {
                IdempotencyStore outside = joined ? node.storeOutside() : (IdempotencyStore) call.target();
                node.records.claimed(node, outside, claims.get(i).owner(), joined);
            } else if (results.get(i).kind() == ClaimResult.Kind.IN_PROGRESS) {
                node.refused(claims.get(i).owner());
            }
        }
        return result;
    }

    private static @Nullable Object lasting(@Nullable Object argument) {
        if (argument instanceof Ownership owner) {
            return lasting(owner);
        } else if (argument instanceof Claim claim) {
            return Claim.of(lasting(claim.owner()), claim.scope(), claim.key(), claim.fingerprint());
        } else if (argument instanceof Completion completion) {
            return Completion.of(lasting(completion.owner()), completion.result());
        }
        return argument instanceof List<?> many
                ? many.stream().map(StoreCall::lasting).toList()
                : argument;
    }

    private static Ownership lasting(Ownership owner) {
        Duration lease = Collections.max(List.of(owner.lease(), SHORTEST_SPAN));
        return Ownership.of(owner.id(), owner.token(), lease, owner.retention());
    }

    @Override
    public Deed deed(@Nullable Object result, boolean failed) {
        Words words = wordsFor(call);
        if (failed) {
            return Deed.of("fails at " + words.name());
        }
        if (all(Boolean.class, result).contains(false)) {
            return Deed.of("finds that the key is no longer its own");
        }
        String where = joined ? " in its transaction" : "";
        return all(ClaimResult.class, result).stream()
                .map(claim -> deedOf(claim, where))
                .max(Comparator.comparing(Deed::refused))
                .orElse(Deed.of(words.deed() + where));
    }

    private Deed deedOf(ClaimResult claim, String where) {
        return switch (claim.kind()) {
            case STARTED ->
                claimed(
                        (claim.attempt() == 1 ? "claims the key" : "takes the key over") + where,
                        joined ? Deed.Claimed.JOINED : Deed.Claimed.LEASED);
            case REPLAY -> claimed("finds the stored result", Deed.Claimed.REPLAYED);
            case IN_PROGRESS -> claimed("is told that the key is in progress", Deed.Claimed.REFUSED);
            case MISMATCH -> claimed("is told that the key was used with another payload", Deed.Claimed.NOTHING);
        };
    }

    private Deed claimed(String words, Deed.Claimed claimed) {
        return new Deed(
                words,
                List.of(),
                claimed,
                all(Claim.class, call.first()).stream().map(Claim::id).toList());
    }

    @Override
    public Object timeOut() {
        used.forEach(Session::cut);
        throw new StoreUnavailableException("The reply was lost", null);
    }

    /** A single call is a batch of one. */
    private static <T> List<T> all(Class<T> type, @Nullable Object value) {
        return (value instanceof List<?> many ? many : Collections.singletonList(value))
                .stream().filter(type::isInstance).map(type::cast).toList();
    }
}
