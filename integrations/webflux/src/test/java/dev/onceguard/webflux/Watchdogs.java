package dev.onceguard.webflux;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.netty.buffer.ByteBufAllocator;
import io.netty.buffer.ByteBufUtil;
import io.netty.util.ResourceLeakDetector;
import java.time.Duration;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.CopyOnWriteArrayList;
import org.junit.jupiter.api.extension.AfterAllCallback;
import org.junit.jupiter.api.extension.AfterEachCallback;
import org.junit.jupiter.api.extension.ExtensionContext;
import reactor.blockhound.BlockHound;
import reactor.blockhound.BlockingOperationError;

/** Fails a test that blocks an event loop, and a class that leaks a buffer. Both are noted, since an exception could be swallowed. */
final class Watchdogs implements AfterEachCallback, AfterAllCallback {
    static final List<Throwable> BLOCKED = new CopyOnWriteArrayList<>();
    private static final List<String> LEAKS = new CopyOnWriteArrayList<>();

    static {
        ResourceLeakDetector.setLevel(ResourceLeakDetector.Level.PARANOID);
        ByteBufUtil.setLeakListener((type, records) -> LEAKS.add(records));
        BlockHound.install(
                builder -> builder.blockingMethodCallback(method -> BLOCKED.add(new BlockingOperationError(method))));
    }

    @Override
    public void afterEach(ExtensionContext context) {
        List<Throwable> blocked = List.copyOf(BLOCKED);
        BLOCKED.clear();
        if (!blocked.isEmpty()) {
            throw new AssertionError("An event loop was blocked", blocked.get(0));
        }
    }

    /** Leaks one on purpose. Once that is reported, so are those from before. */
    @Override
    public void afterAll(ExtensionContext context) {
        for (int round = 0; round < 2; round++) {
            String hint = "bait " + UUID.randomUUID();
            ByteBufAllocator.DEFAULT.buffer().touch(hint);
            await().pollDelay(Duration.ZERO).until(() -> {
                System.gc();
                ByteBufAllocator.DEFAULT.buffer().release();
                return LEAKS.removeIf(records -> records.contains(hint));
            });
        }
        List<String> leaks = List.copyOf(LEAKS);
        LEAKS.clear();
        assertThat(leaks).isEmpty();
    }
}
