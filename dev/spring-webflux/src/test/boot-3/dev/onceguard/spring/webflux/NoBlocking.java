package dev.onceguard.spring.webflux;

import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import org.junit.jupiter.api.extension.AfterEachCallback;
import org.junit.jupiter.api.extension.ExtensionContext;
import reactor.blockhound.BlockHound;
import reactor.blockhound.BlockingOperationError;

/** Fails a test that blocks an event loop. It is found as a service, since on Boot 4 these tests share their JVM with all others. */
public final class NoBlocking implements AfterEachCallback {
    private static final List<Throwable> BLOCKED = new CopyOnWriteArrayList<>();

    static {
        // The validator reads its messages from a jar when it first needs them, with or without a guard.
        String messages = "org.hibernate.validator.resourceloading.PlatformResourceBundleLocator";
        BlockHound.install(
                builder -> builder.allowBlockingCallsInside(messages, "loadBundle").blockingMethodCallback(method -> BLOCKED.add(new BlockingOperationError(method))));
    }

    @Override
    public void afterEach(ExtensionContext context) {
        List<Throwable> blocked = List.copyOf(BLOCKED);
        BLOCKED.clear();
        if (!blocked.isEmpty()) {
            throw new AssertionError("An event loop was blocked", blocked.get(0));
        }
    }
}
