package dev.onceguard.systemtests.redis;

import dev.onceguard.redis.internal.store.StoreBuilder;
import dev.onceguard.store.IdempotencyStore;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Supplier;

/** A client of any library, on which a test builds stores. */
public final class ConnectedClient implements AutoCloseable {

    private final Function<Consumer<StoreBuilder<?>>, IdempotencyStore> stores;
    private final Runnable close;

    <B extends StoreBuilder<B>> ConnectedClient(
            Supplier<B> builders, Function<B, IdempotencyStore> build, Runnable close) {
        this.stores = settings -> {
            B builder = builders.get();
            settings.accept(builder);
            return build.apply(builder);
        };
        this.close = close;
    }

    public IdempotencyStore store() {
        return store(defaults -> {});
    }

    public IdempotencyStore store(Consumer<StoreBuilder<?>> settings) {
        return stores.apply(settings);
    }

    @Override
    public void close() {
        close.run();
    }
}
