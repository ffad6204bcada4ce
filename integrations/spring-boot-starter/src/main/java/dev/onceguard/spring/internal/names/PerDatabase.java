package dev.onceguard.spring.internal.names;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import java.time.Duration;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** What each database's registry last said. It is asked again now and then, since a record may be removed or evicted. */
final class PerDatabase<T> {

    private record Answer<T>(T value, long at) {}

    private final Cache<Object, Answer<T>> answers =
            Caffeine.newBuilder().weakKeys().build();
    private final Duration recheck;

    PerDatabase(Duration recheck) {
        this.recheck = recheck;
    }

    /** The question gets the last answer, or null, so that it can put back what the store has lost. */
    T get(Registry registry, Function<@Nullable T, T> question) {
        Answer<T> last = answers.getIfPresent(registry.database());
        if (last != null && System.nanoTime() - last.at() < recheck.toNanos()) {
            return last.value();
        }
        T value = question.apply(last == null ? null : last.value());
        registry.whenDurable(() -> put(registry, value));
        return value;
    }

    void put(Registry registry, T value) {
        answers.put(registry.database(), new Answer<>(value, System.nanoTime()));
    }
}
