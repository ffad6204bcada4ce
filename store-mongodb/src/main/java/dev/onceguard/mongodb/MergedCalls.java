package dev.onceguard.mongodb;

import com.mongodb.MongoException;
import dev.onceguard.StoreUnavailableException;
import dev.onceguard.internal.concurrent.Merger;
import dev.onceguard.internal.concurrent.StallDetector;
import dev.onceguard.store.RecordId;
import java.time.Duration;
import java.util.HashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.BiFunction;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.function.Supplier;

/**
 * Sends a batch, or the calls that overlap, as a {@linkplain Groups group}. Whoever gets no answer from that is sent apart.
 *
 * <p>A group waits for any transaction that holds one of its records, and cannot be told not to. So it gets little time, and its
 * failure is nobody's answer.
 */
final class MergedCalls<T, R> {

    /**
     * One kind of call.
     *
     * @param together answers what it can
     * @param apart answers all, in order, or throws
     */
    record Kind<T, R>(
            Function<T, RecordId> id,
            Predicate<T> mayShare,
            BiFunction<Commands, List<T>, Map<RecordId, R>> together,
            Function<List<T>, List<R>> apart) {}

    private final Kind<T, R> kind;
    private final Commands commands;
    private final long leastPatience;
    private final Merger<T, Optional<R>> merger;

    /** A group takes each id once. That also keeps the duplicates of a locked record from holding up one group after another. */
    private final Set<RecordId> underWay = ConcurrentHashMap.newKeySet();

    /** How long a group's command may take, in nanoseconds. */
    private volatile long patience;

    MergedCalls(Kind<T, R> kind, Commands commands, Duration shortestStall) {
        this.kind = kind;
        this.commands = commands;
        // A busy server ends commands long before their limit, if that is much below a second.
        this.leastPatience = Math.max(3 * shortestStall.toNanos(), Records.LOCK_WAIT.toNanos());
        this.patience = leastPatience;
        this.merger = new Merger<>(
                this::trip,
                new StallDetector(System::nanoTime, shortestStall),
                () -> new StoreUnavailableException("MongoDB is too slow to take its callers one by one", null));
    }

    R send(T item) {
        RecordId id = kind.id().apply(item);
        if (!kind.mayShare().test(item) || !underWay.add(id)) {
            return alone(item);
        }
        try {
            return merger.send(item).orElseGet(() -> alone(item));
        } finally {
            underWay.remove(id);
        }
    }

    List<R> sendAll(List<T> items) {
        Map<RecordId, R> answers =
                items.size() > 1 && items.stream().allMatch(kind.mayShare()) ? together(items) : Map.of();
        Iterator<R> rest = kind.apart()
                .apply(items.stream()
                        .filter(item -> answerTo(item, answers).isEmpty())
                        .toList())
                .iterator();
        return items.stream()
                .map(item -> answerTo(item, answers).orElseGet(rest::next))
                .toList();
    }

    private List<Optional<R>> trip(List<T> items) {
        if (items.size() == 1) {
            return List.of(Optional.of(alone(items.get(0))));
        }
        Map<RecordId, R> answers = together(items);
        return items.stream().map(item -> answerTo(item, answers)).toList();
    }

    private Map<RecordId, R> together(List<T> items) {
        Commands hasty = commands.atMost(Duration.ofNanos(patience));
        Map<RecordId, R> answers = new HashMap<>();
        try {
            for (int from = 0; from < items.size(); from += Records.MOST_WRITES) {
                List<T> group = items.subList(from, Math.min(from + Records.MOST_WRITES, items.size()));
                answers.putAll(learningFrom(() -> kind.together().apply(hasty, group)));
            }
        } catch (MongoException e) {
            // Those whom it concerns will meet it again.
        }
        return answers;
    }

    private R alone(T item) {
        return learningFrom(() -> kind.apart().apply(List.of(item))).get(0);
    }

    /** A distant majority must not pass for a lock. Nor may a wait for a lock pass for distance, so one wait at most doubles the patience. */
    private <V> V learningFrom(Supplier<V> call) {
        long most = 2 * patience;
        long sentAt = System.nanoTime();
        V answer = call.get();
        patience = Math.max(leastPatience, Math.min(8 * (System.nanoTime() - sentAt), most));
        return answer;
    }

    private Optional<R> answerTo(T item, Map<RecordId, R> answers) {
        return Optional.ofNullable(answers.get(kind.id().apply(item)));
    }
}
